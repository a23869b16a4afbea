// SPDX-License-Identifier: GPL-2.0-or-later
// A config's CONFIG_CMDLINE. It is given at boot and not built in, so that ours can overrule it.
#pragma once

#include "kbuild/config.h"

/**
 * The words of @config's command line that the guest can have, each followed by a blank. The others
 * are added to @dropped, unless that is NULL, each after a blank.
 */
char *cmdline_of_config(const struct config *config, GString *dropped);
