# SPDX-License-Identifier: GPL-2.0-or-later
# `sect-replay gdb` writes these out for the gdb that it starts.
ASSETS += $(wildcard gdb-scripts/*.py)

$(B)/unit/test_stepper: | $(B)/toy/vmlinux
