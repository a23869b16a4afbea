// SPDX-License-Identifier: GPL-2.0-or-later
// A whole program: its header, its comments and its calls.
#include "syz/options.h"
#include "syz/syntax.h"

#define MAX_HEADER_BYTES 8192

static const char *line_end(const struct syz_parser *p)
{
	return memchr(p->at, '\n', p->end - p->at) ?: p->end;
}

// Mail breaks JSON anywhere, since it has no blanks, and Go's spelling at its blanks.
static struct sr_error *parse_header(struct syz_parser *p, const char *open, struct syz_header *ret)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *at = open;
	unsigned depth = 0, lines = 0;
	struct syz_header header;

	do {
		depth += (*at == '{') - (*at == '}');
		lines += *at == '\n';
		if (*at == '\n' && !strchr(text->str, '"'))
			g_string_append_c(text, ' ');
		else if (*at != '\n' && *at != '\r' && *at != '#')
			g_string_append_c(text, *at);
		at++;
	} while (depth && at < p->end && text->len < MAX_HEADER_BYTES);

	SR_TRY(syz_header_parse(text->str, &header));
	if (!header.found)
		return NULL;
	if (depth)
		return sr_error_new(SR_ERR_INPUT, "the options header has no closing brace");
	*ret = header;
	p->at = at;
	p->line += lines;
	return NULL;
}

static struct sr_error *parse_comment(struct syz_parser *p, struct syz_header *header,
				      unsigned *process)
{
	g_autofree char *text = g_strndup(p->at, line_end(p) - p->at);
	size_t lead = strspn(text, "# \t");

	if (!p->prog->calls->len && text[lead] == '{') {
		SR_TRY(parse_header(p, p->at + lead, header));
	} else if (streq(g_strchomp(text), SYZ_NEXT_PROCESS)) {
		*process = syz_prog_processes(p->prog);
		if (*process == SYZ_MAX_PROCESSES)
			return sr_error_new(SR_ERR_INPUT, "more than %d processes", *process);
		g_hash_table_remove_all(p->results);
	}
	p->at = line_end(p);
	return NULL;
}

static struct sr_error *parse_lines(struct syz_parser *p, struct syz_header *header)
{
	unsigned process = 0;

	while (p->at < p->end) {
		unsigned line = p->line;

		if (g_ascii_isspace(*p->at)) {
			p->line += *p->at++ == '\n';
		} else if (*p->at == '#' || (*p->at == '{' && !p->prog->calls->len)) {
			SR_TRY(sr_error_wrap(parse_comment(p, header, &process), "line %u", line));
		} else {
			SR_TRY(sr_error_wrap(syz_parse_call(p), "line %u", line));
			syz_prog_call(p->prog, p->prog->calls->len - 1)->process = process;
		}
	}
	return NULL;
}

struct sr_error *syz_prog_parse(const char *text, size_t len, struct syz_prog **ret)
{
	g_autoptr(syz_prog) prog = syz_prog_new();
	g_auto(syz_parser) parser;
	struct syz_header header = { .options = prog->options };

	syz_parser_init(&parser, prog);
	if (len > SYZ_MAX_TEXT_BYTES)
		return sr_error_new(SR_ERR_INPUT, "the program is over %u MiB",
				    SYZ_MAX_TEXT_BYTES >> 20);
	parser.at = text;
	parser.end = text + len;
	SR_TRY(parse_lines(&parser, &header));
	if (!prog->calls->len)
		return sr_error_new(SR_ERR_INPUT, "the program has no calls");
	prog->options = header.options;
	if (header.fault)
		syz_prog_inject_fault(prog, header.fault_call, header.fault_nth + 1);
	*ret = g_steal_pointer(&prog);
	return NULL;
}
