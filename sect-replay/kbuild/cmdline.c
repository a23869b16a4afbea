// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/cmdline.h"

// What describes another machine, or would undo the command line in run/boot.c.
static const char *const conflicts[] = {
	"root",
	"rootfstype",
	"init",
	"rdinit",
	"console",
	"console_msg_format",
	"earlycon",
	"earlyprintk",
	"printk.time",
	"quiet",
	"loglevel",
	"mem",
	"memmap",
	"crashkernel",
	"nr_cpus",
	"maxcpus",
	"possible_cpus",
	"nosmp",
	"acpi",
	"tsc",
	"tsc_early_khz",
	"clocksource",
	"nohz",
	"nohz_full",
	"highres",
	"preempt",
	"threadirqs",
	"panic",
	"oops",
	"kasan.fault",
	"watchdog_thresh",
	"nmi_watchdog",
	"workqueue.watchdog_thresh",
	"rcupdate.rcu_cpu_stall_suppress",
	"--",
	NULL,
};

static bool is_conflict(const char *word)
{
	g_autofree char *name = g_strndup(word, strcspn(word, "="));

	// Any other value would let the guest run on after a report.
	if (streq(name, "panic_on_warn"))
		return !streq(word, "panic_on_warn=1");
	return g_strv_contains(conflicts, name) || g_str_has_prefix(name, "sect.");
}

char *cmdline_of_config(const struct config *config, GString *dropped)
{
	const char *value = config_get(config, "CMDLINE");
	g_autofree char *text = *value == '"' ? g_shell_unquote(value, NULL) : NULL;
	g_autoptr(GRegex) words = g_regex_new("(?:[^\\s\"]|\"[^\"]*\")+", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GString *kept = g_string_new(NULL);

	for (g_regex_match(words, text ?: "", 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *word = g_match_info_fetch(match, 0);

		if (!is_conflict(word))
			g_string_append_printf(kept, "%s ", word);
		else if (dropped)
			g_string_append_printf(dropped, " %s", word);
	}
	return g_string_free(kept, false);
}
