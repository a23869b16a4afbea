// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/title.h"

#include "report/culprit.h"
#include "report/frame.h"
#include "report/pattern.h"

#define MAX_TITLE_BYTES 120
/** A stack's first frame comes at most this many lines after its heading. */
#define MAX_LINES_TO_FRAME 15

static const char *const stack_headings[] = {
	RE_TRACE_HEADING,
	"Allocated( by task \\d+)?:",
	"Freed( by task \\d+)?:",
	"(?<!stack) backtrace( \\(crc \\w*\\))?:",
	"Uninit was stored to memory at",
};

static const char stack_frame[] = "^\\s*(?:" RE_ADDRESS " ){0,2}" RE_FUNCTION;
// 32-bit Arm prints each function with its caller.
static const char stack_frame_pair[] =
	"^\\s*" RE_ADDRESS " \\((\\w+)[\\w.]*\\) from " RE_ADDRESS " \\(" RE_FUNCTION;

static bool starts_stack(const char *line)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stack_headings); i++)
		if (pattern_matches(stack_headings[i], line))
			return true;
	return false;
}

/** The state of following a rule's steps. */
struct title_walk {
	const struct title_rule *rule;
	char **line; // the next one to read
	GPtrArray *candidates;
	bool mixed; // a fault injection's stack was printed into this one
};

static void walk_add(struct title_walk *walk, const char *symbol)
{
	const char *skip = walk->rule->skip;

	if (!*symbol)
		return;

	g_autofree char *function = frame_demangle(symbol);

	if (!report_is_helper(function) && !(skip && pattern_matches(skip, function)))
		g_ptr_array_add(walk->candidates, g_steal_pointer(&function));
}

/** The next line, or NULL where the step must end. */
static const char *walk_next(struct title_walk *walk)
{
	if (!*walk->line)
		return NULL;

	const char *line = *walk->line++;

	if (pattern_matches("^\\s*(" RE_ADDRESS " )?should_fail(slab)?(\\.[\\w.]+)?\\+0x", line)) {
		walk->mixed = true;
		return NULL;
	}
	return line;
}

/** Go past the next line that matches @pattern. Its last group, if @names, is a candidate. */
static void walk_to(struct title_walk *walk, const char *pattern, bool names)
{
	for (const char *line; (line = walk_next(walk));) {
		g_auto(GStrv) groups = pattern_groups(pattern, line);

		if (!groups)
			continue;
		if (names && groups[1])
			walk_add(walk, groups[g_strv_length(groups) - 1]);
		return;
	}
}

static void walk_stack(struct title_walk *walk)
{
	for (const char *line; (line = walk_next(walk)) && !starts_stack(line);) {
		g_auto(GStrv) groups =
			pattern_groups(stack_frame, line) ?: pattern_groups(stack_frame_pair, line);

		if (walk->rule->kind == REPORT_SANITIZER && walk->rule->mark &&
		    pattern_matches(walk->rule->mark, line))
			return;
		walk_add(walk, pattern_group(groups, 1));
		walk_add(walk, pattern_group(groups, 2));
	}
}

static void walk_step(struct title_walk *walk, char step)
{
	// RIP may name nothing, when the kernel jumped to a bad address.
	static const char rip[] =
		"(?:IP:?|pc ?:|PC is at|--- interrupt: \\d+ at) +(?:\\d+:)?(?:(?:" RE_ADDRESS
		" +){0,2}" RE_FUNCTION "|0x[0-9a-f]+|.*\\(null\\))";

	switch (step) {
	case 'H':
		return walk_to(walk, walk->rule->headline, true);
	case 'R':
		return walk_to(walk, rip, true);
	case 'A':
		return walk_to(walk, "at: +(?:" RE_ADDRESS " +)?" RE_FUNCTION, true);
	case 'P':
		return walk_to(walk, RE_ADDRESS " +" RE_FUNCTION, true);
	case 'T':
		return walk_to(walk, RE_TRACE_HEADING, false);
	case 'M':
		return walk_to(walk, walk->rule->mark, false);
	default:
		assert(step == 'S');
		return walk_stack(walk);
	}
}

struct culprit {
	char *name, *printed; // NULL if no frame is left
	bool mixed;
};

static void culprit_clear(struct culprit *culprit)
{
	g_clear_pointer(&culprit->name, g_free);
	g_clear_pointer(&culprit->printed, g_free);
}

static void find_culprit(const struct title_rule *rule, const char *steps, char **lines,
			 struct culprit *ret)
{
	g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
	struct title_walk walk = { .rule = rule, .line = lines, .candidates = candidates };
	const char *printed = NULL;

	for (; *steps && *steps != '|'; steps++)
		walk_step(&walk, *steps);

	const char *name = culprit_choose(candidates, rule->choice, &printed);

	if (name && !*name)
		name = NULL;
	if (*steps && (!name || walk.mixed))
		return find_culprit(rule, steps + 1, lines, ret);
	*ret = (struct culprit){ g_strdup(name), name ? g_strdup(printed) : NULL, walk.mixed };
}

/** Replace what differs from one crash to the next, such as addresses and process ids. */
static char *title_normalize(const char *raw)
{
	static const char *const replacements[][2] = {
		{ "(syz-executor|syzkaller)\\.?\\d+([/:]\\d+)?", "\\1" },
		{ "(?<=[^a-zA-Z0-9])(0x)?[0-9a-f]{6,}", "ADDR" },
		{ "\\d{1,3}(\\.\\d{1,3}){3}", "IP" },
		{ "(\\.\\w+)(:\\d+)+", "\\1:LINE" },
		{ "(?<=[\\w.])\\+0x[0-9a-z]+/0x[0-9a-z]+", "" },
		{ "CPU#\\d+", "CPU" },
		{ "(?<=\\W)\\d+(?!\\w)|\\d{7,}", "NUM" },
		{ "(?s)^(.{" G_STRINGIFY(MAX_TITLE_BYTES) "}).+", "\\1" },
		{ "[^\\t -~]", "" },
		{ "[\\t ]+", " " },
	};
	char *title = g_strdup(raw);

	for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++) {
		g_autofree char *old = title;

		title = pattern_replace(replacements[i][0], old, replacements[i][1]);
	}
	return g_strstrip(title);
}

/** What a rule found, for its templates. */
struct match {
	const struct title_rule *rule;
	char **lines; // from the headline on
	char **groups;
	char *detail;
};

static char *expand(const struct match *match, const char *template, const char *function)
{
	g_autoptr(GString) title = g_string_new(NULL);

	for (const char *s = template; *s; s++) {
		if (*s != '$')
			g_string_append_c(title, *s);
		else if (*++s == 'F')
			g_string_append(title, function);
		else if (*s == 'D')
			g_string_append(title, match->detail);
		else
			g_string_append(title, pattern_group(match->groups, *s - '0'));
	}
	return title_normalize(title->str);
}

static char *find_detail(const struct title_rule *rule, char **line)
{
	if (rule->detail_after)
		while (*line && !pattern_matches(rule->detail_after, *line))
			line++;
	while (*line && *++line) {
		g_auto(GStrv) groups = pattern_groups(rule->detail, *line);

		if (groups)
			return g_strdup(pattern_group(groups, 1));
	}
	return NULL;
}

/**
 * Find the first line that some rule knows. Returns false if there is none, or, with
 * @ret->rule set, if its report lacks a part.
 */
static bool find_match(const struct report_family *family, char **lines, struct match *ret)
{
	for (; *lines && !ret->rule; lines++) {
		if (!strstr(*lines, family->marker))
			continue;

		g_autofree char *two_lines = g_strconcat(lines[0], "\n", lines[1], NULL);

		for (const struct title_rule *rule = family->rules; rule->headline; rule++) {
			g_auto(GStrv) groups = pattern_groups(
				rule->headline, rule->flags & RULE_TWO_LINES ? two_lines : *lines);

			if (!groups)
				continue;
			*ret = (struct match){ rule, lines };
			if (rule->detail && !(ret->detail = find_detail(rule, lines)))
				continue;
			ret->groups = g_steal_pointer(&groups);
			return true;
		}
	}
	return false;
}

static void add_alternate(GPtrArray *alternates, const char *title, char *alternate)
{
	if (streq(alternate, title) ||
	    g_ptr_array_find_with_equal_func(alternates, alternate, g_str_equal, NULL))
		g_free(alternate);
	else
		g_ptr_array_add(alternates, alternate);
}

static void add_alternates(const struct match *match, const struct culprit *culprit,
			   const char *title, GPtrArray *alternates)
{
	const struct title_rule *rule = match->rule;
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	g_ptr_array_add(names, culprit->name ?: "corrupted");
	if (culprit->printed)
		culprit_names(culprit->printed, names);
	ptr_array_each(const char, name, names) {
		add_alternate(alternates, title, expand(match, rule->title, name));
		if (rule->alternate)
			add_alternate(alternates, title, expand(match, rule->alternate, name));
	}
	if (rule->origin_alternate) {
		struct culprit origin;

		find_culprit(rule, "MS", match->lines, &origin);
		if (origin.name)
			add_alternate(alternates, title,
				      expand(match, rule->origin_alternate, origin.name));
		culprit_clear(&origin);
	}
}

static bool heading_has_frames(char **heading)
{
	// A trace that stops within a line or two was cut off.
	if (!heading[1] || !heading[2])
		return false;
	for (unsigned i = 1; i <= MAX_LINES_TO_FRAME && heading[i] && !starts_stack(heading[i]);
	     i++)
		if (pattern_matches(stack_frame, heading[i]) ||
		    pattern_matches(stack_frame_pair, heading[i]) ||
		    strstr(heading[i], "(stack is not available)"))
			return true;
	return false;
}

static const char *check_stacks(char **lines)
{
	bool any = false;

	for (size_t i = 0; i < G_N_ELEMENTS(stack_headings); i++) {
		char **line = lines;

		while (*line && !pattern_matches(stack_headings[i], *line))
			line++;
		if (*line && !heading_has_frames(line))
			return "a stack is cut off, or has no frames";
		any |= *line != NULL;
	}
	return any ? NULL : "it has no stack trace";
}

static const char *find_damage(const struct match *match, const struct culprit *culprit)
{
	const struct title_rule *rule = match->rule;

	if (rule->flags & RULE_FRAGMENT)
		return "only a fragment of the report is in the log";
	if (culprit->mixed)
		return "the stack of an injected fault is mixed into it";
	if (rule->steps && !culprit->name)
		return "no frame is left to name";
	return rule->flags & RULE_NO_TRACE ? NULL : check_stacks(match->lines);
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void title_assign(struct report *report, const struct report_family *family, char **lines)
{
	GPtrArray *alternates = g_ptr_array_new();
	struct match match = { 0 };
	struct culprit culprit = { 0 };
	const char *damage = NULL;

	if (find_match(family, lines, &match)) {
		if (match.rule->steps)
			find_culprit(match.rule, match.rule->steps, match.lines, &culprit);
		report->title = expand(&match, match.rule->title, culprit.name ?: "corrupted");
		report->function =
			g_strdup(strstr(match.rule->title, " in $D") ? match.detail : culprit.name);
		add_alternates(&match, &culprit, report->title, alternates);
		damage = find_damage(&match, &culprit);
	} else {
		// A report that we have no rule for goes by its first line.
		report->title = title_normalize(strstr(lines[0], family->marker) ?: lines[0]);
		if (match.rule)
			damage = "a part that this kind of report always has is missing";
	}
	if (!damage && pattern_matches("\\[ *NUM\\.(NUM|ADDR)\\]", report->title))
		damage = "another line is mixed into its first line";
	report->kind = match.rule ? match.rule->kind : REPORT_OTHER;
	report->corrupted = g_strdup(damage);
	g_ptr_array_sort(alternates, compare_strings);
	g_ptr_array_add(alternates, NULL);
	report->alternates = (char **)g_ptr_array_free(alternates, false);
	culprit_clear(&culprit);
	g_strfreev(match.groups);
	g_free(match.detail);
}
