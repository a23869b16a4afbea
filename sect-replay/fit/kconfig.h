// SPDX-License-Identifier: GPL-2.0-or-later
// What a tree's Kconfig files say of each option, for x86. Names lack their "CONFIG_".
#pragma once

#include "fit/condition.h"
#include "kbuild/source.h"

/** One way in which an option comes to be on. */
struct kconfig_way {
	enum {
		WAY_PROMPT, // the user sets it
		WAY_DEFAULT,
		WAY_SELECT,
	} kind;
	struct condition *condition; // of a WAY_SELECT, it includes the option that selects
};

struct kconfig_option {
	char *name;
	bool is_module; // a tristate: code of its own, and no mere variation of another's
	GArray *ways; // struct kconfig_way
	GPtrArray *selects; // the names of those that it may select
};

/** A table from names to struct kconfig_option. */
struct sr_error *kconfig_read(struct source *source, GHashTable **ret);
