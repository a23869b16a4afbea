// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/binary.h"

#include <gelf.h>

static bool starts_with(GBytes *bytes, const char *magic)
{
	size_t size, len = strlen(magic);
	const void *data = g_bytes_get_data(bytes, &size);

	return size >= len && memcmp(data, magic, len) == 0;
}

bool binary_is_elf(GBytes *bytes)
{
	return starts_with(bytes, ELFMAG);
}

bool binary_is_script(GBytes *bytes)
{
	return starts_with(bytes, "#!");
}

uint64_t binary_loaded_size(GBytes *bytes)
{
	size_t size;
	char *data = (char *)g_bytes_get_data(bytes, &size);
	uint64_t loaded = 0;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);

	Elf *elf = elf_memory(data, size);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		loaded += segment.p_type == PT_LOAD ? segment.p_memsz : 0;
	elf_end(elf);
	return loaded;
}

static const char *machine_name(const Elf64_Ehdr *header)
{
	bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;

	switch (big_endian ? GUINT16_FROM_BE(header->e_machine) : header->e_machine) {
	case EM_386:
		return "32-bit x86";
	case EM_X86_64:
		return "the x32 ABI";
	case EM_ARM:
		return "32-bit Arm";
	case EM_AARCH64:
		return "arm64";
	case EM_RISCV:
		return "RISC-V";
	case EM_PPC:
	case EM_PPC64:
		return "PowerPC";
	case EM_S390:
		return "s390";
	default:
		return "another machine";
	}
}

static struct sr_error *truncated(GBytes *bytes)
{
	return sr_error_new(SR_ERR_INPUT,
			    "the binary is truncated: its headers need more than its %zu bytes",
			    g_bytes_get_size(bytes));
}

static bool holds(GBytes *bytes, uint64_t offset, uint64_t len)
{
	size_t size = g_bytes_get_size(bytes);

	return offset <= size && len <= size - offset;
}

static struct sr_error *check_header(const Elf64_Ehdr *header)
{
	if (header->e_machine != EM_X86_64 || header->e_ident[EI_CLASS] != ELFCLASS64)
		return sr_error_new(SR_ERR_INPUT,
				    "the binary is for %s, and the guest is x86-64\n"
				    "hint: give its C source instead",
				    machine_name(header));
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return sr_error_new(SR_ERR_INPUT, "it is %s, not an executable",
				    header->e_type == ET_CORE ? "a core dump" : "an object file");
	if (!header->e_entry)
		return sr_error_new(SR_ERR_INPUT, "it is a library, not an executable");
	if (header->e_phentsize != sizeof(Elf64_Phdr) || !header->e_phnum)
		return sr_error_new(SR_ERR_INPUT, "the binary's program headers are damaged");
	return NULL;
}

static struct sr_error *check_elf(GBytes *bytes, char **interpreter)
{
	const char *data = g_bytes_get_data(bytes, NULL);
	g_autofree char *loader = NULL;
	Elf64_Ehdr header;

	if (!holds(bytes, 0, sizeof(header)))
		return truncated(bytes);
	memcpy(&header, data, sizeof(header));
	SR_TRY(check_header(&header));
	if (!holds(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)))
		return truncated(bytes);
	for (unsigned i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;

		memcpy(&segment, data + header.e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_filesz && !holds(bytes, segment.p_offset, segment.p_filesz))
			return truncated(bytes);
		if (segment.p_type == PT_INTERP && segment.p_filesz && !loader)
			loader = g_strndup(data + segment.p_offset, segment.p_filesz);
	}
	*interpreter = g_steal_pointer(&loader);
	return NULL;
}

static struct sr_error *check_script(GBytes *bytes, char **interpreter)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	// The kernel reads no more than this of a script.
	g_autofree char *head = g_strndup(data, MIN(size, 256));
	const char *path = head + 2 + strspn(head + 2, " \t");
	size_t len = strcspn(path, " \t\n");

	if (head[strcspn(head, "\r\n")] == '\r')
		return sr_error_new(SR_ERR_INPUT, "the script has Windows line endings\n"
						  "hint: convert it with dos2unix");
	if (!len)
		return sr_error_new(SR_ERR_INPUT, "the script's first line names no interpreter");
	*interpreter = g_strndup(path, len);
	return NULL;
}

struct sr_error *binary_check(GBytes *bytes, char **interpreter)
{
	if (binary_is_elf(bytes))
		return check_elf(bytes, interpreter);
	if (binary_is_script(bytes))
		return check_script(bytes, interpreter);
	return sr_error_new(SR_ERR_INPUT, "it is neither an ELF binary nor a script");
}
