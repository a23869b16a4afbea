// SPDX-License-Identifier: GPL-2.0-or-later
// Calls and values made up from the descriptions, with the calls that make the resources they need.
#pragma once

#include "syz/prog.h"
#include "syz/type.h"

/** Longer programs are slower to run, and no likelier to hold a race. */
#define FUZZ_MAX_CALLS 16

/** What a generator is to prefer. All zeroes prefers nothing. */
struct favours {
	double (*of_call)(void *context, const struct syz_signature *signature); // a weight
	void *context;
	const GArray *values; // uint64_t, for the integers that they fit
};

typedef struct generator {
	const struct syz_table *table;
	GRand *rng;
	GPtrArray *enabled; // struct syz_signature
	char **patterns; // or NULL
	GPtrArray *undescribed; // those of @patterns that enable no call
	struct favours favours;
} generator;

/**
 * Each of @patterns names a description file ("keys"), a system call ("keyctl") or a call
 * ("keyctl$read"), and may hold * and ?. NULL enables all. @table and @rng are borrowed.
 */
struct generator *generator_create(const struct syz_table *table, char *const *patterns,
				   GRand *rng);
void generator_destroy(struct generator *g);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(generator, generator_destroy)

/** Whether a program from elsewhere may keep @call. Calls that make resources always stay. */
bool generator_allows(const struct generator *g, const struct syz_call *call);

/** The weight of the call @signature, which may be NULL, against that of others. */
double generator_favour(const struct generator *g, const struct syz_signature *signature);
/** Whether @value is one of the usual values or flags of the integer @type. */
bool generate_is_choice(const struct syz_type *type, uint64_t value);

struct syz_prog *generate_program(struct generator *g);
/** Append about so many @calls, but none past FUZZ_MAX_CALLS. */
void generate_more(struct generator *g, struct syz_prog *prog, unsigned calls);
/** Insert a call before index *@at, after any that it needs. *@at moves past them all. */
struct syz_call *generate_call(struct generator *g, struct syz_prog *prog, unsigned *at,
			       const struct syz_signature *signature);
/** An input of @type for the call at index *@at. Calls that it needs are inserted before that. */
struct syz_value *generate_value(struct generator *g, struct syz_prog *prog, unsigned *at,
				 const struct syz_type *type);
/** An enabled call. It is likelier if it can use what the first @at calls of @prog make. */
const struct syz_signature *generate_choice(struct generator *g, const struct syz_prog *prog,
					    unsigned at);
/** A call that is likely to take a resource of @type; any call, if that is NULL. */
const struct syz_signature *generate_choice_for(struct generator *g, const struct syz_type *type);
