// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/crash_file.h"

#include <stdio.h>

#include "util/text.h"

/** A reproducer shows what it is within this many lines. A log's programs can come anywhere. */
#define SNIFF_LINES 5000
#define COMPRESSED "(\\.(gz|xz|zst|bz2|lz4|lzma))?"
#define PART "repro(ducer)?|poc|syz|c?prog|c|crash|report|log|console|output|dmesg"

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

bool crash_file_kind_by_name(const char *name, enum crash_file_kind *ret)
{
	static const char *const names[] = {
		[CRASH_FILE_SYZ] = "^repro\\.prog" COMPRESSED "$",
		[CRASH_FILE_PROGRAM] = "^repro\\.cprog" COMPRESSED "$",
		[CRASH_FILE_LOG] = "^(log\\d+|repro\\.log)" COMPRESSED "$",
		[CRASH_FILE_REPORT] = "^(report\\d+|repro\\.report)" COMPRESSED "$",
		[CRASH_FILE_TITLE] = "^description" COMPRESSED "$",
	};

	for (*ret = 0; *ret < G_N_ELEMENTS(names); ++*ret)
		if (matches(names[*ret], name))
			return true;
	return false;
}

static bool is_elf(const char *path)
{
	char magic[5] = "";
	FILE *file = fopen(path, "re");
	bool elf = file && fgets(magic, sizeof(magic), file) && streq(magic, "\177ELF");

	if (file)
		fclose(file);
	return elf;
}

static enum crash_file_kind kind_by_contents(const char *path)
{
	g_autoptr(GRegex) call = g_regex_new("^(r\\d+ = )?[a-z_][\\w$]*\\((\\)|0x|&|r\\d|AUTO)",
					     G_REGEX_RAW, 0, NULL);
	g_autoptr(text_reader) reader = NULL;
	g_autoptr(sr_error) err = text_open(path, TEXT_CUT_LONG_LINES, &reader);
	enum crash_file_kind kind = CRASH_FILE_REPORT;
	const char *line;

	if (is_elf(path))
		return CRASH_FILE_PROGRAM;
	for (size_t i = 0; !err && !(err = text_next(reader, &line, NULL)) && line; i++) {
		const char *start = strstr(line, "executing program ");

		if (start && g_ascii_isdigit(start[strlen("executing program ")]))
			return CRASH_FILE_LOG;
		if (kind != CRASH_FILE_REPORT || i >= SNIFF_LINES)
			continue;
		if (g_str_has_prefix(line, "#include"))
			return CRASH_FILE_PROGRAM;
		if (g_regex_match(call, line, 0, NULL))
			kind = CRASH_FILE_SYZ;
	}
	return kind;
}

enum crash_file_kind crash_file_kind(const char *path)
{
	if (matches("\\.(syz|prog)" COMPRESSED "$", path))
		return CRASH_FILE_SYZ;
	return matches("\\.c(prog)?" COMPRESSED "$", path) ? CRASH_FILE_PROGRAM
							   : kind_by_contents(path);
}

bool crash_file_has_extension(const char *name)
{
	return matches("\\.(syz|c|txt|log)" COMPRESSED "$", name);
}

bool crash_file_is_companion(const char *name)
{
	return matches("^(vmlinu[xz]|bzImage|System\\.map|README|Makefile|(kernel[-_.])?config)\\b|"
		       "\\.(config|sect|raw|img|qcow2)" COMPRESSED "$",
		       name);
}

char *crash_file_stem(const char *path)
{
	g_autoptr(GRegex) extensions = g_regex_new(
		"(?<!/)(\\.(" PART "))*(\\.[a-zA-Z]+)?" COMPRESSED "$", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(extensions, path, -1, 0, "", 0, NULL) ?: g_strdup(path);
}

bool crash_file_is_anonymous(const char *path)
{
	g_autofree char *stem = crash_file_stem(path);

	return matches("(^|/)(" PART ")([-_](" PART "))*$", stem);
}
