// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/debugger.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

#include "gdb/monitor.h"
#include "gdb/proxy.h"
#include "kbuild/kernel.h"
#include "run/modules.h"
#include "run/headers.h"
#include "util/assets.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/json.h"
#include "util/proc.h"
#include "util/term.h"

#define SCRIPTS "gdb-scripts/"
#define SETUP_SCRIPT "sect_setup.py"
#define POLL_MS 50
#define GDB_EXIT_POLLS 60
// The socket is named through a descriptor of its folder, whose own path may be too long for a
// socket's, or hold what gdb would take for syntax.
#define SOCKET_PATH "/proc/self/fd/%d/socket"
#define GDB_FOLDER_FD 9

typedef struct debugger {
	struct stepper *stepper;
	struct temp_dir *dir; // only its owner can enter it
	int dir_fd, listener;
	unsigned port;
	struct proc *gdb;
} debugger;

// Killed outright, gdb would leave the terminal as readline had it.
static void end_gdb(struct proc *gdb)
{
	if (!proc_ended(gdb, NULL))
		kill(proc_pid(gdb), SIGTERM);
	for (int i = 0; i < GDB_EXIT_POLLS && !proc_ended(gdb, NULL); i++)
		g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
	proc_destroy(gdb);
}

static void stop_listening(struct debugger *d)
{
	if (d->listener >= 0)
		close(d->listener);
	d->listener = -1;
}

static void debugger_clear(struct debugger *d)
{
	stop_listening(d);
	if (d->gdb)
		end_gdb(d->gdb);
	if (d->dir_fd >= 0)
		close(d->dir_fd);
	temp_dir_destroy(d->dir);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(debugger, debugger_clear)

static char *path_in(const struct debugger *d, const char *name)
{
	return g_build_filename(d->dir->path, name, NULL);
}

static struct sr_error *write_bytes(const char *path, GBytes *bytes)
{
	return file_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

// The source gets a folder of its own: its name is a stranger's, and Python looks in the other.
static struct sr_error *write_program(const struct program *program, const char *binary,
				      const char *source_dir)
{
	SR_TRY(write_bytes(binary, program->binary));
	SR_TRY(file_make_dir(source_dir));
	if (program->kind != PROGRAM_C || !program->source ||
	    !g_str_has_suffix(program->name, ".c"))
		return NULL;

	g_autofree char *name = g_path_get_basename(program->name);
	g_autofree char *source = g_build_filename(source_dir, name, NULL);
	g_autofree char *whole = g_strndup(g_bytes_get_data(program->source, NULL) ?: "",
					   g_bytes_get_size(program->source));
	// The binary's line numbers are those of the file without its headers.
	g_autofree char *own = headers_remove(whole);
	g_autoptr(GString) text = g_string_new(own);

	g_string_replace(text, "\r\n", "\n", 0);

	// gdb would list colour codes and C1 controls as they are.
	g_autofree char *escaped = term_escape(text->str);

	return file_write(source, escaped, strlen(escaped));
}

static json_t *module_paths(const struct kernel *kernel)
{
	json_t *paths = json_array();

	ptr_array_each(const struct kernel_module, module, kernel->modules)
		json_array_append_new(paths, json_text(module->path));
	return paths;
}

static struct sr_error *write_scripts(const struct debugger *d)
{
	const struct session *session = d->stepper->session;
	g_autofree char *program = path_in(d, "program");
	g_autofree char *settings = path_in(d, "session.json");
	g_autofree char *source_dir = path_in(d, "source");
	g_autofree char *layout = NULL;

	for (const struct asset *asset = assets; asset->name; asset++) {
		if (!g_str_has_prefix(asset->name, SCRIPTS))
			continue;

		g_autofree char *path = path_in(d, asset->name + strlen(SCRIPTS));

		SR_TRY(file_write(path, asset->data, asset->size));
	}
	SR_TRY(write_program(session->program, program, source_dir));
	SR_TRY(modules_list(session->kernel, &layout));

	g_autoptr(json_t) values = json_pack(
		"{s:[o, o], s:o, s:o, s:o, s:s}", "source_dirs",
		json_text(session->kernel->source_dir), json_text(source_dir), "lx_script",
		json_text(session->kernel->gdb_script), "program", json_text(program), "modules",
		module_paths(session->kernel), "module_layout", layout);

	return json_save(settings, values);
}

static struct sr_error *listen_privately(struct debugger *d)
{
	struct sockaddr_un address = { AF_UNIX };

	d->dir_fd = open(d->dir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	d->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	g_snprintf(address.sun_path, sizeof(address.sun_path), SOCKET_PATH, d->dir_fd);
	if (d->dir_fd < 0 || d->listener < 0 ||
	    bind(d->listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(d->listener, 1))
		return sr_error_errno("cannot make a socket in %s", d->dir->path);
	return NULL;
}

static struct sr_error *listen_on_loopback(struct debugger *d, unsigned port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	const int on = 1;

	d->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (d->listener < 0 || setsockopt(d->listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(d->listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(d->listener, (struct sockaddr *)&address, size) || listen(d->listener, 1) ||
	    getsockname(d->listener, (struct sockaddr *)&address, &size))
		return sr_error_errno("cannot listen on 127.0.0.1:%u", port);
	d->port = ntohs(address.sin_port);
	return NULL;
}

static char **gdb_command(const struct debugger *d, const char *target, const char *const *args)
{
	const struct kernel *kernel = d->stepper->session->kernel;
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	g_autofree char *setup = path_in(d, SETUP_SCRIPT);
	g_autofree char *connect = g_strconcat("target remote ", target, NULL);

	// The set-up script loads the kernel's scripts. The index saves reading all DWARF next
	// time.
	g_strv_builder_add_many(argv, "gdb", "-q", "-iex", "set auto-load off", "-iex",
				"set index-cache enabled on", "-se", kernel->vmlinux, "-x", setup,
				"-ex", connect, NULL);
	if (args)
		g_strv_builder_addv(argv, (const char **)args);
	return g_strv_builder_end(argv);
}

static struct sr_error *start_gdb(struct debugger *d, const char *const *args)
{
	g_autofree char *target = g_strdup_printf(SOCKET_PATH, GDB_FOLDER_FD);
	g_auto(GStrv) argv = gdb_command(d, target, args);

	fflush(stdout);
	return proc_spawn(&(struct proc_opts){ .argv = (const char *const *)argv,
					       .package = "gdb",
					       .fds = &(struct proc_fd){ d->dir_fd, GDB_FOLDER_FD },
					       .n_fds = 1,
					       .foreground = true },
			  &d->gdb);
}

static void announce(const struct debugger *d, bool json)
{
	g_autofree char *target = g_strdup_printf("127.0.0.1:%u", d->port);
	g_autofree char *setup = path_in(d, SETUP_SCRIPT);
	g_auto(GStrv) argv = gdb_command(d, target, NULL);
	g_autoptr(json_t) out = json_pack("{s:i, s:o, s:o, s:[]}", "port", d->port, "vmlinux",
					  json_text(d->stepper->session->kernel->vmlinux), "script",
					  json_text(setup), "command");

	if (!json)
		term_print("Listening on %s. Connect with:\n ", target);
	for (char **arg = argv; *arg; arg++) {
		g_autofree char *quoted = g_shell_quote(*arg);

		json_array_append_new(json_object_get(out, "command"), json_text(*arg));
		if (!json)
			term_print(" %s%s", **arg == '-' || arg == argv ? *arg : quoted,
				   arg[1] ? "" : "\n");
	}
	if (json)
		json_print(out);
	fflush(stdout);
}

// *@ret stays NULL if our gdb ends first.
static struct sr_error *await_gdb(struct debugger *d, struct timeline *tl, struct channel **ret)
{
	struct pollfd ready = { .fd = d->listener, .events = POLLIN };

	while (poll(&ready, 1, POLL_MS) <= 0) {
		SR_TRY(interrupt_check());
		SR_TRY(timeline_check(tl));
		if (d->gdb && proc_ended(d->gdb, NULL))
			return NULL;
	}

	int fd = accept4(d->listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return sr_error_errno("cannot accept gdb's connection");
	stop_listening(d);
	*ret = channel_create(fd, false);
	return NULL;
}

static struct sr_error *serve(struct debugger *d, const struct debugger_opts *opts)
{
	struct stepper *stepper = d->stepper;
	g_autoptr(recording) played = NULL;
	g_autoptr(timeline) tl = NULL;
	g_autoptr(channel) gdb = NULL;

	SR_TRY(recording_create(stepper->session, stepper->run, stepper->rules, &played));
	SR_TRY(timeline_create(played, stepper->symtab, stepper->failed_at, &tl));
	SR_TRY(monitor_follow(stepper, tl));
	if (opts->listen)
		announce(d, opts->json);
	else
		signal(SIGINT, SIG_IGN); // the terminal sends it to gdb too, which tells the proxy
	SR_TRY(await_gdb(d, tl, &gdb));
	if (gdb)
		SR_TRY(proxy_serve(gdb, tl, stepper));
	stepper->at = MAX(timeline_status(tl).n_events, 1) - 1;
	stepper->at_failure = timeline_status(tl).at_failure;
	return NULL;
}

static struct sr_error *await_exit(struct proc *gdb)
{
	int status;

	while (!proc_ended(gdb, &status)) {
		SR_TRY(interrupt_check());
		g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND / 5);
	}
	return status ? sr_error_new(SR_ERR_SYSTEM, "gdb ended with status %d", status) : NULL;
}

static struct sr_error *run_session(struct stepper *stepper, const struct debugger_opts *opts)
{
	g_auto(debugger) d = { .stepper = stepper, .dir_fd = -1, .listener = -1 };

	SR_TRY(temp_dir_create(NULL, &d.dir));
	SR_TRY(write_scripts(&d));
	SR_TRY(opts->listen ? listen_on_loopback(&d, opts->port) : listen_privately(&d));
	// gdb reads the kernel's symbols while the run is being recorded.
	if (!opts->listen)
		SR_TRY(start_gdb(&d, opts->gdb_args));
	SR_TRY(serve(&d, opts));
	return d.gdb ? await_exit(d.gdb) : NULL;
}

struct sr_error *debugger_require(const struct debugger_opts *opts)
{
	return opts->listen ? NULL : proc_require("gdb", "gdb");
}

struct sr_error *debugger_run(struct stepper *stepper, const struct debugger_opts *opts)
{
	typeof(stepper->open_debugger) open_debugger = g_steal_pointer(&stepper->open_debugger);
	struct sigaction on_interrupt;

	sigaction(SIGINT, NULL, &on_interrupt);

	struct sr_error *err = run_session(stepper, opts);

	sigaction(SIGINT, &on_interrupt, NULL);
	stepper->open_debugger = open_debugger;
	stepper->done = false;
	return err;
}
