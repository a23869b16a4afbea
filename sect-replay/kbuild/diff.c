// SPDX-License-Identifier: GPL-2.0-or-later
// `git am` reads its input with `git mailsplit` and `git mailinfo`, and so do we.
#include "kbuild/diff.h"

#include <stdlib.h>

#include "util/file.h"
#include "util/proc.h"
#include "util/term.h"
#include "util/text_bytes.h"

#define MAX_PATCH_BYTES (64 << 20)

static bool matches(const char *pattern, GBytes *text)
{
	g_autoptr(GRegex) regex =
		g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);

	return g_regex_match_full(regex, g_bytes_get_data(text, NULL) ?: "", g_bytes_get_size(text),
				  0, 0, NULL, NULL);
}

const char *diff_damage_hint(GBytes *text)
{
	static const char *const signs[][2] = {
		{ "^> ?@@ -",
		  "\nhint: it is quoted with \"> \"; save the original mail, not a reply" },
		{ "\r@@ -", "\nhint: its lines end in CR alone; convert them to LF" },
		{ "^\\+\\+\\+ .* $", "\nhint: spaces have been added at the ends of its lines" },
		{ "(?i)<(html|br|pre)\\b", "\nhint: it is HTML; save the raw patch" },
		{ "=3D|=20$", "\nhint: it is quoted-printable; save the mail with its header" },
		{ "^[-+ ]?\xc2\xa0", "\nhint: its indentation has become no-break spaces" },
		{ "\\A[^\t]*^[-+ ] {7}[^\t]*\\z", "\nhint: its tabs have become spaces" },
		{ "^@@ -.*\n(?:[-+ \\\\].*\n|\n)*+(?!diff |@@ |Index: ).+\n[-+ ]\t",
		  "\nhint: its long lines have been wrapped, or its lines have lost their first column" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		if (matches(signs[i][0], text))
			return signs[i][1];
	return "";
}

/** Write the mails in @file to @dir, as 0001 and so on. */
static struct sr_error *split_mailbox(GBytes *file, const char *dir, unsigned *n_mails)
{
	int fd = file_in_memory(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(text_bytes) source = NULL;
	g_autofree char *count = NULL;

	if (fd < 0)
		return sr_error_errno("cannot hold it in memory");
	SR_TRY(text_bytes_open(fd, &source));
	SR_TRY(text_bytes_read_rest(source, MAX_PATCH_BYTES, text));
	if (!text->len)
		return sr_error_new(SR_ERR_INPUT, "it is empty");

	// A CR belongs to the patched file unless the patch's own lines end in one.
	bool crlf = text->str[strcspn(text->str, "\r\n")] == '\r';

	// git splits only a file that begins as a mailbox does.
	if (g_str_has_prefix(text->str, "From "))
		g_string_erase(text, 0, MIN(text->len, strcspn(text->str, "\n") + 1));
	g_string_prepend(text, "From git Mon Sep 17 00:00:00 2001\n");

	const struct proc_opts opts = {
		.argv = STRV("git", "mailsplit", "-o.", crlf ? NULL : "--keep-cr"),
		.package = "git",
		.cwd = dir,
		.clear_env = true,
		.input = text->str,
		.input_len = text->len,
	};

	SR_TRY(proc_output(&opts, &count));
	*n_mails = (unsigned)strtoul(count, NULL, 10);
	return NULL;
}

/** Add the diff of mail number @n in @dir to @diffs. */
static struct sr_error *take_diff(const char *dir, unsigned n, GPtrArray *diffs)
{
	g_autofree char *mail_path = g_strdup_printf("%s/%04u", dir, n);
	g_autofree char *diff_path = g_build_filename(dir, "diff", NULL);
	g_autoptr(GBytes) mail = NULL, diff = NULL;
	g_autofree char *header = NULL;

	SR_TRY(file_read(mail_path, SIZE_MAX, &mail));

	const struct proc_opts opts = {
		.argv = STRV("git", "mailinfo", "-k", "-n", "--quoted-cr=strip", "message", "diff"),
		.cwd = dir,
		.clear_env = true,
		.input = g_bytes_get_data(mail, NULL),
		.input_len = g_bytes_get_size(mail),
	};

	SR_TRY(proc_output(&opts, &header));
	SR_TRY(file_read(diff_path, SIZE_MAX, &diff));
	if (matches("(?i)^Content-Transfer-Encoding: *(base64|quoted-printable)", diff))
		return sr_error_new(
			SR_ERR_INPUT,
			"an encoded mail follows the diff, with no \"From \" line between\n"
			"hint: give each mail with a --patch of its own");
	if (matches("^(@@ -|diff --git )", diff))
		g_ptr_array_add(diffs, g_steal_pointer(&diff));
	else if (g_regex_match_simple("^Subject: (Re:|.*\\b0+/\\d+\\])", header,
				      G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0))
		term_note("passing over mail %u of the series, which has no diff", n);
	else
		return sr_error_new(SR_ERR_INPUT, "it has no hunk of a unified diff%s",
				    diff_damage_hint(mail));
	return NULL;
}

struct sr_error *diff_split(const char *name, GBytes *file, GPtrArray **ret)
{
	g_autoptr(GPtrArray) diffs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autoptr(temp_dir) dir = NULL;
	unsigned n_mails = 0;

	SR_TRY(temp_dir_create(NULL, &dir));
	SR_TRY(sr_error_wrap(split_mailbox(file, dir->path, &n_mails), "the patch %s", name));
	for (unsigned n = 1; n <= n_mails; n++) {
		struct sr_error *err = take_diff(dir->path, n, diffs);

		if (err && n_mails > 1)
			return sr_error_wrap(err, "the patch %s, mail %u of %u", name, n, n_mails);
		SR_TRY(sr_error_wrap(err, "the patch %s", name));
	}
	if (!diffs->len)
		return sr_error_new(SR_ERR_INPUT, "the patch %s has no hunk of a unified diff%s",
				    name, diff_damage_hint(file));
	*ret = g_steal_pointer(&diffs);
	return NULL;
}

static void hunk_clear(void *hunk)
{
	g_free(((struct diff_hunk *)hunk)->file);
}

GArray *diff_hunks(const char *diff)
{
	g_autoptr(GRegex) mark = g_regex_new(
		"^\\+\\+\\+ [^/\\s]*/([^\t\r\n]+)|^@@ -\\S+ \\+(\\d{1,8})(?:,(\\d{1,8}))? @@",
		G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	GArray *hunks = g_array_new(FALSE, FALSE, sizeof(struct diff_hunk));
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *file = NULL;

	g_array_set_clear_func(hunks, hunk_clear);
	for (g_regex_match(mark, diff, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);

		if (*parts[1]) {
			g_free(file);
			file = g_strdup(parts[1]);
		} else if (file) {
			const struct diff_hunk hunk = { g_strdup(file), strtoul(parts[2], NULL, 10),
							parts[3] ? strtoul(parts[3], NULL, 10)
								 : 1 };

			g_array_append_val(hunks, hunk);
		}
	}
	return hunks;
}
