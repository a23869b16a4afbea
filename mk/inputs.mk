# SPDX-License-Identifier: GPL-2.0-or-later
# sect-replay/run/overlay.c reads root file systems and compressed disks through libarchive.
PACKAGES += libarchive
