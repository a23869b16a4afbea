// SPDX-License-Identifier: GPL-2.0-or-later
// The options header of a program, in syzbot's JSON and in both of Go's spellings.
#pragma once

#include "syz/prog.h"

struct syz_header {
	bool found; // some key was one that we know
	struct syz_options options;
	bool fault; // call @fault_call fails at injection point @fault_nth; both count from 0
	unsigned fault_call, fault_nth;
};

/** Read "{key:value ...}". Unknown keys are ignored. */
struct sr_error *syz_header_parse(const char *text, struct syz_header *ret);
/** Append a JSON header line, unless @options are the defaults. */
void syz_header_print(GString *out, const struct syz_options *options);
/** The header's keys for some enum syz_feature, with commas between them. */
char *syz_features_join(unsigned features);
/** The word for one enum syz_feature in the -enable flag of syz-prog2c. */
const char *syz_feature_flag(unsigned feature);
const char *syz_sandbox_name(enum syz_sandbox sandbox);
