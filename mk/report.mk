# SPDX-License-Identifier: GPL-2.0-or-later
# Demangles the names of Rust functions in crash reports.
HOST_LIBS += -liberty
