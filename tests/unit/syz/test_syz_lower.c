// SPDX-License-Identifier: GPL-2.0-or-later
// Descriptions and lowering: what ends up in the program's memory and registers.
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <linux/rtnetlink.h>

#include "unit.h"

#include "run/compile.h"
#include "syz/code.h"
#include "syz/files.h"
#include "syz/lower.h"
#include "util/file.h"

#define SHARED_PROGRAMS "../shared/syzkaller/programs"
#define UNWRITTEN 0xee

static struct syz_table *table;

// What the last call of a program would see, if every result were missing.
static struct {
	uint8_t memory[4096];
	uint64_t args[CODE_ARGS];
	struct code_header header;
} seen;

static struct sr_error *lower(const struct syz_table *with, const char *text, GBytes **ret)
{
	g_autoptr(syz_prog) prog = NULL;

	SR_TRY(syz_prog_parse(text, strlen(text), &prog));
	return syz_lower(with, prog, ret);
}

static void look_with(const struct syz_table *with, const char *text)
{
	g_autoptr(GBytes) lowered = NULL;

	assert_ok(lower(with, text, &lowered));

	struct syz_code code = syz_code_view(lowered);

	memset(seen.memory, UNWRITTEN, sizeof(seen.memory));
	seen.header = *code.header;
	syz_code_each_op(op, &code, &code.calls[code.header->n_calls - 1])
	{
		uint64_t big = GUINT64_TO_BE(op->value);
		const void *from = op->kind == CODE_COPY    ? code.bytes + op->value
				   : op->format == CODE_BIG ? (uint8_t *)(&big + 1) - op->size
							    : (const void *)&op->value;

		if (op->kind == CODE_ARG)
			seen.args[op->where] = op->value;
		else if (op->kind != CODE_LOAD)
			memcpy(seen.memory + (op->where - CODE_DATA_BASE), from, op->size);
	}
}

static void look(const char *text)
{
	look_with(table, text);
}

static const void *at(uint64_t address)
{
	assert_in_range(address - CODE_DATA_BASE, 0, sizeof(seen.memory) - 1);
	return seen.memory + (address - CODE_DATA_BASE);
}

static void assert_refused(const char *text, const char *why)
{
	g_autoptr(GBytes) lowered = NULL;

	assert_fails(lower(table, text, &lowered), why);
}

static void omitted_defaults_are_filled_in(void **state)
{
	look("openat$ptmx(0xffffffffffffff9c, &(0x7f0000000100), 0x2)");
	assert_string_equal(at(seen.args[1]), "/dev/ptmx");
	look("bind$inet(r5, &AUTO={0x2, 0x4e21, @loopback}, AUTO, 0x7)");
	assert_memory_equal(at(seen.args[1]), "\2\0\x4e\x21\x7f\0\0\1\xee", 9);
	assert_true(seen.args[0] == UINT64_MAX);
	assert_int_equal(seen.args[2], sizeof(struct sockaddr_in));
	assert_int_equal(seen.args[3], 0);
}

static void layouts_are_those_of_the_headers(void **state)
{
	struct msghdr header;
	struct flock lock;
	struct epoll_event event;

	look("sendmsg$unix(0x3, &AUTO={0x0, 0x0, &AUTO=[{&AUTO='hi', AUTO}, {0x0}], AUTO, "
	     "&AUTO=[@rights={{AUTO, AUTO, AUTO, [0x5]}}, @cred={{AUTO, AUTO, AUTO}}], AUTO}, 0x0)");
	memcpy(&header, at(seen.args[1]), sizeof(header));
	assert_int_equal(header.msg_iovlen, 2);
	assert_int_equal(header.msg_controllen, CMSG_SPACE(4) + CMSG_SPACE(sizeof(struct ucred)));
	assert_int_equal(*(const size_t *)at((uint64_t)header.msg_control), CMSG_LEN(4));

	look("fcntl$lock(0x3, 0x6, &AUTO={0x7000000000001, 0x0, 0x5, 0x6})");
	memcpy(&lock, at(seen.args[2]), sizeof(lock));
	assert_true(lock.l_type == F_WRLCK && lock.l_start == 5 && lock.l_len == 6);

	look("epoll_ctl$EPOLL_CTL_ADD(0x3, AUTO, 0x4, &AUTO={0x1, 0x99})");
	memcpy(&event, at(seen.args[3]), sizeof(event));
	assert_true(seen.args[1] == EPOLL_CTL_ADD && event.data.u64 == 0x99);
}

static void netlink_attributes_nest(void **state)
{
	look("sendmsg$netlink(0x3, &AUTO={0x0, 0x0, &AUTO=[{&(0x7f0000000800)={AUTO, 0x12, 0x1, 0x0, "
	     "0x0, \"\", [@nested={AUTO, 0x7, 0x0, 0x1, [@typed={AUTO, 0x2, 0x0, 0x0, @str='a\\x00'}]}]}"
	     ", AUTO}], AUTO}, 0x0)");

	const struct nlmsghdr *message = at(CODE_DATA_BASE + 0x800);
	const struct nlattr *outer = NLMSG_DATA(message);

	assert_int_equal(message->nlmsg_len, 28);
	assert_true(outer[0].nla_len == 12 && outer[0].nla_type == (NLA_F_NESTED | 7));
	assert_true(outer[1].nla_len == 6 && outer[1].nla_type == 2);
}

static void outputs_are_not_written(void **state)
{
	look("ioctl$sock_SIOCGIFINDEX(0x3, 0x8933, &AUTO={'lo\\x00', <r0=>0x0})");
	assert_memory_equal(at(seen.args[2]), "lo\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xee", 17);
}

static void pointers(void **state)
{
	look("read(0x3, 0xfffffffffffffffe, 0x1)");
	assert_true(seen.args[1] == 0x9999999999999999);
	look("rename(&AUTO='a\\x00', &(0x7f0000000040)='b\\x00')");
	assert_string_equal(at(seen.args[0]), "a");
	assert_string_equal(at(seen.args[1]), "b");
	assert_refused("write(0x3, &(0x7f0000ffffff)='ab', 0x2)", "does not fit");
}

static void options_shape_the_code(void **state)
{
	look("#{\"procs\":6}\nmsgget(0x1, 0x0)");
	assert_int_equal(seen.header.n_processes, 2);
	assert_int_equal(seen.args[0], 2039359027 + 4 + 1);
	look("#{\"threaded\":true,\"collide\":true}\ngetpid()\ngetuid()");
	assert_int_equal(seen.header.n_calls, 6);
	look("mremap(&(0x7f0000000000/0x1000)=nil, AUTO, AUTO, 0x1, &(0x7f0000004000/0x2000)=nil)");
	assert_true(seen.args[1] == 0x1000 && seen.args[2] == 0x2000 && seen.args[3] == 3);
}

static void no_layout_is_guessed(void **state)
{
	look("ioctl$NEW(0x3, 0x1, &AUTO=ANY=[@ANYBLOB='a', @ANYRES16=0x102, @ANYRES32])");
	assert_memory_equal(at(seen.args[2]), "a\2\1\xff\xff\xff\xff\xee", 8);
	assert_refused("getpid()\nioctl$NEW(0x3, 0x1, &AUTO={0x1})",
		       "line 2: ioctl$NEW: the call has no");
	assert_refused("ioctl$NEW(0x3, 0x1, &AUTO=0x1)", "argument 3 needs one");
	assert_refused("ioctl$NEW(0x3, 0x1, &(0x7f0000000000))", "argument 3 needs one");
	assert_refused("ioctl$NEW(0x3, AUTO)", "argument 2 needs one");
	assert_refused("bind(0x3, &AUTO=@can={0x1d}, 0x10)", "@can has no description");
	assert_refused("pipe(&AUTO=0x1)", "a number where the description has a struct");
	assert_refused("listen(0x3, AUTO)", "AUTO is neither");
	assert_refused("syz_mount_image$ext4(0x0)", "not built in");
	assert_refused("frobnicate()", "no such system call");
}

static void no_number_is_guessed(void **state)
{
	look("mknod$loop(&AUTO='./file0\\x00', 0x6000, 0x1)");
	assert_int_equal(seen.args[2], 0x701);
	look("ioctl$NEW(r7, 0x1, 0x0)");
	assert_true(seen.args[0] == UINT64_MAX);
	assert_refused("r0 = getpid()\nkill(r0, 0x0)", "argument 1 needs one");
	assert_refused("ioctl$NEW(0x3, 0x1, 0xfffffffffffffffe)", "argument 3 needs one");
	assert_refused("ioctl$NEW(0x3, 0x1, &AUTO=\"ff00\")", "argument 3 needs one");
	assert_refused("sendmsg$nl_route_sched(0x3, &AUTO={0x0, 0x0, &AUTO={&AUTO, 0x24}}, 0x0)",
		       "the default alternative has no description");
}

static void collide_is_spelt_out_for_syzkaller(void **state)
{
	const char *text = "#{Threaded:true Collide:true}\nr0 = dup(0x1)\nclose(r0)\n";
	g_autoptr(syz_prog) prog = NULL;

	assert_ok(syz_prog_parse(text, strlen(text), &prog));

	g_autoptr(syz_prog) spelt_out = syz_prog_spell_out_collide(prog);
	g_autofree char *printed = syz_prog_print(spelt_out);

	assert_contains(printed, "}\nr0 = dup(0x1)\nclose(r0)\nr1 = dup(0x1)\nclose(r1) (async)\n");
	assert_contains(printed, "dup(0x1) (async)\nclose(r0)\n");
}

static struct sr_error *load_with(const char *text, struct syz_table **ret)
{
	g_autoptr(temp_dir) dir = NULL;

	SR_TRY(temp_dir_create(NULL, &dir));

	g_autofree char *path = g_build_filename(dir->path, "mine.desc", NULL);

	SR_TRY(file_write(path, text, strlen(text)));
	return syz_table_load((char *[]){ dir->path, NULL }, ret);
}

static void users_extend_the_table(void **state)
{
	g_autoptr(syz_table) mine = NULL;

	assert_fails(load_with("\ncall ioctl$A(fd, in {i8, nope})", &mine),
		     "mine.desc:2: expected a type");
	assert_fails(load_with("let a = {a}\ncall ioctl$A(in a)", &mine), "expands without end");
	assert_fails(load_with("call nope()", &mine), "x86-64 system call");
	assert_ok(load_with("call ioctl$NEW(fd, =0x10|1, in pair<be32>)\r\n"
			    "let pair<T> = {i8 size(.), T}\r\n",
			    &mine));
	look_with(mine, "ioctl$NEW(0x3, AUTO, &AUTO={AUTO, 0x1})");
	assert_int_equal(seen.args[1], 0x11);
	assert_memory_equal(at(seen.args[2]), "\x08\xee\xee\xee\0\0\0\1", 8);
}

static void the_c_reproducer_compiles(void **state)
{
	const char *text = "#{\"threaded\":true,\"repeat\":true,\"sandbox\":\"none\"}\n"
			   "pipe(&AUTO={<r0=>0x0, <r1=>0x0}) # ends in \\\n"
			   "write(r1, &AUTO='\"?\\\\\\x001', AUTO) (async)\n";
	g_autoptr(syz_prog) prog = NULL;
	g_autoptr(GBytes) binary = NULL;
	g_autofree char *source = NULL;

	assert_ok(syz_prog_parse(text, strlen(text), &prog));
	assert_ok(syz_write_c(table, prog, &source));
	assert_contains(source, "\"\\042\\077\\134\\0001\", 5);");
	assert_ok(compile_program("repro.c", source, &binary));
}

static void public_programs_parse_and_lower_or_are_refused_by_name(void **state)
{
	g_autoptr(GPtrArray) paths = NULL;
	g_autoptr(sr_error) absent = syz_list_files(SHARED_PROGRAMS, ".syz", &paths);
	unsigned accepted = 0;

	if (absent) {
		print_message("%s is absent\n", SHARED_PROGRAMS);
		g_clear_pointer(&absent, sr_error_free);
		skip();
	}
	ptr_array_each(char, path, paths) {
		g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
		g_autoptr(GBytes) bytes = NULL, lowered = NULL;
		g_autoptr(syz_prog) prog = NULL;

		assert_ok(file_read(path, SYZ_MAX_TEXT_BYTES, &bytes));
		assert_ok(syz_read_program(path, bytes, &prog));

		g_autoptr(sr_error) refusal = syz_lower(table, prog, &lowered);

		assert_int_equal(!refusal, !syz_drop_refused(table, prog, names));
		if (refusal)
			assert_contains(refusal->message, names->pdata[0]);
		accepted += !refusal;
	}
	assert_in_range(accepted, 13, paths->len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(omitted_defaults_are_filled_in),
		cmocka_unit_test(layouts_are_those_of_the_headers),
		cmocka_unit_test(netlink_attributes_nest),
		cmocka_unit_test(outputs_are_not_written),
		cmocka_unit_test(pointers),
		cmocka_unit_test(options_shape_the_code),
		cmocka_unit_test(no_layout_is_guessed),
		cmocka_unit_test(no_number_is_guessed),
		cmocka_unit_test(collide_is_spelt_out_for_syzkaller),
		cmocka_unit_test(users_extend_the_table),
		cmocka_unit_test(the_c_reproducer_compiles),
		cmocka_unit_test(public_programs_parse_and_lower_or_are_refused_by_name),
	};
	g_autoptr(sr_error) err = syz_table_load(NULL, &table);

	if (err)
		g_error("%s", err->message);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
