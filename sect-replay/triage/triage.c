// SPDX-License-Identifier: GPL-2.0-or-later
// Each crash gets a process: shrinking and blame use one guest at a time, so this is what keeps all
// cores busy, and a crash that brings its process down takes no other with it. Workers report only
// through their result files, just as a shard on another machine or an earlier triage does.
#include "triage/triage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kbuild/kernel.h"
#include "finding/finding.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"

#define POLL_MICROSECONDS 50000

struct worker {
	pid_t pid;
	const struct crash *crash;
};

struct pool {
	const struct triage_opts *opts;
	GPtrArray *waiting; // const struct crash, in order
	GArray *workers;
	unsigned next; // in @waiting
	unsigned done, total;
};

static char *folder_of(const struct triage_opts *opts, const struct crash *crash)
{
	return g_build_filename(opts->out_dir, RESULTS_FOLDER, crash->id, NULL);
}

static bool finding_is_whole(const char *dir)
{
	g_autofree char *trace = g_build_filename(dir, FINDING_TRACE, NULL);
	g_autoptr(finding) loaded = NULL;
	g_autoptr(sr_error) err = finding_load(dir, &loaded);

	return !err && g_file_test(trace, G_FILE_TEST_IS_REGULAR);
}

/** The crash's earlier result, as far as it still holds; else a new one. */
static struct sr_error *resume(const struct triage_opts *opts, const struct crash *crash,
			       const char *dir, struct result **ret)
{
	g_autofree char *digest = crash_digest(crash, false);
	g_autofree char *title_digest = crash_digest(crash, true);
	g_autoptr(result) old = NULL;

	sr_error_free(result_load(dir, &old));
	if (old && !streq(old->kernel, opts->kernel->id))
		return sr_error_new(SR_ERR_INPUT,
				    "%s holds results for kernel %s, not %s\n"
				    "hint: give --kernel %s to go on with them, or another -o",
				    opts->out_dir, old->kernel, opts->kernel->id, old->kernel);
	// A fuzzer keeps adding logs to a crash's folder. Those matter until it is reproduced.
	if (old && (streq(old->digest, digest) ||
		    (old->state == RESULT_REPRODUCED && streq(old->title_digest, title_digest)))) {
		bool missed =
			old->state == RESULT_NOT_REPRODUCED || old->state == RESULT_OTHER_CRASH;
		bool try_longer =
			missed && old->out_of_time && old->budget_seconds < opts->budget_seconds;

		// Or else the next step would go on from the other crash's trace.
		if (try_longer)
			g_clear_pointer(&old->program, g_free);
		if (old->state == RESULT_ERROR || try_longer ||
		    (result_has_finding(old) && !finding_is_whole(dir)))
			result_finish(old, RESULT_UNFINISHED, NULL);
		*ret = g_steal_pointer(&old);
		return NULL;
	}
	*ret = result_new();
	(*ret)->name = g_strdup(crash->name);
	(*ret)->path = g_strdup(crash->path);
	(*ret)->digest = g_steal_pointer(&digest);
	(*ret)->title_digest = g_steal_pointer(&title_digest);
	(*ret)->kernel = g_strdup(opts->kernel->id);
	return NULL;
}

static struct sr_error *work(const struct triage_opts *opts, const struct crash *crash,
			     unsigned guests, const char *dir)
{
	g_autofree char *lock_path = g_build_filename(dir, ".lock", NULL);
	g_autoptr(file_lock) lock = NULL;
	g_autoptr(result) outcome = NULL;

	SR_TRY(file_lock_acquire(lock_path, "another triage of this crash", &lock));
	SR_TRY(resume(opts, crash, dir, &outcome));
	if (outcome->state != RESULT_UNFINISHED)
		return NULL;
	outcome->budget_seconds = opts->budget_seconds;
	SR_TRY(result_save(outcome, dir));

	g_autoptr(sr_error) err = triage_one(opts, crash, guests, dir, outcome);

	if (err && !interrupt_pending())
		result_finish(outcome, RESULT_ERROR, err->message);
	return result_save(outcome, dir);
}

static G_NORETURN void be_worker(const struct triage_opts *opts, const struct crash *crash,
				 unsigned guests, pid_t parent)
{
	g_autofree char *dir = folder_of(opts, crash);
	g_autofree char *log = g_build_filename(dir, RESULT_LOG, NULL);
	int fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	setpgid(0, 0); // Ctrl-C comes through the parent, once
	if (fd >= 0) {
		dup2(fd, STDOUT_FILENO);
		dup2(fd, STDERR_FILENO);
	}

	struct sr_error *err = work(opts, crash, guests, dir);

	if (err)
		term_note("%s", err->message);
	_exit(err != NULL);
}

static struct sr_error *start_worker(struct pool *pool)
{
	const struct triage_opts *opts = pool->opts;
	struct worker worker = { .crash = pool->waiting->pdata[pool->next++] };
	pid_t parent = getpid();

	term_progress_end();
	fflush(NULL);
	worker.pid = fork();
	if (worker.pid < 0)
		return sr_error_errno("cannot start a process");
	if (!worker.pid)
		be_worker(opts, worker.crash, MAX(opts->jobs / pool->waiting->len, 1), parent);
	g_array_append_val(pool->workers, worker);
	return NULL;
}

static struct sr_error *end_worker(struct pool *pool, const struct crash *crash, int status)
{
	g_autofree char *dir = folder_of(pool->opts, crash);
	g_autoptr(result) outcome = NULL;

	SR_TRY(result_load(dir, &outcome));
	if (outcome->state == RESULT_UNFINISHED && interrupt_pending())
		return NULL;
	if (outcome->state == RESULT_UNFINISHED) {
		g_autofree char *reason = g_strdup_printf(
			"its process ended early (%s); see %s/%s",
			WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "an error", dir,
			RESULT_LOG);

		result_finish(outcome, RESULT_ERROR, reason);
		SR_TRY(result_save(outcome, dir));
	}
	term_note("[%u/%u] %s: %s", ++pool->done, pool->total, outcome->title ?: crash->name,
		  result_state_name(outcome->state));
	return NULL;
}

static struct sr_error *reap_workers(struct pool *pool, int options)
{
	for (unsigned i = pool->workers->len; i--;) {
		struct worker worker = g_array_index(pool->workers, struct worker, i);
		int status;

		if (waitpid(worker.pid, &status, options) != worker.pid)
			continue;
		g_array_remove_index(pool->workers, i);
		SR_TRY(end_worker(pool, worker.crash, status));
	}
	return NULL;
}

static struct sr_error *run_pool(struct pool *pool)
{
	int64_t start = g_get_monotonic_time();

	while (pool->next < pool->waiting->len || pool->workers->len) {
		SR_TRY(interrupt_check());
		while (pool->next < pool->waiting->len && pool->workers->len < pool->opts->jobs)
			SR_TRY(start_worker(pool));
		term_progress("%u of %u crashes done, %" PRId64 " s; working on %.40s", pool->done,
			      pool->total, (g_get_monotonic_time() - start) / G_USEC_PER_SEC,
			      g_array_index(pool->workers, struct worker, 0).crash->name);
		g_usleep(POLL_MICROSECONDS);
		SR_TRY(reap_workers(pool, WNOHANG));
	}
	return NULL;
}

static void stop_workers(struct pool *pool)
{
	array_each(const struct worker, worker, pool->workers)
		kill(worker->pid, SIGTERM);
	while (pool->workers->len)
		sr_error_free(reap_workers(pool, 0));
}

struct sr_error *triage_crashes(const struct triage_opts *opts, const GPtrArray *crashes)
{
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	g_autoptr(GArray) workers = g_array_new(false, false, sizeof(struct worker));

	// Every crash has a result from here on, so that a summary shows what is still to do.
	ptr_array_each(struct crash, crash, crashes) {
		g_autofree char *dir = folder_of(opts, crash);
		g_autoptr(result) outcome = NULL;

		SR_TRY(interrupt_check());
		SR_TRY(resume(opts, crash, dir, &outcome));
		if (outcome->state != RESULT_UNFINISHED)
			continue;
		SR_TRY(result_save(outcome, dir));
		g_ptr_array_add(waiting, crash);
	}

	struct pool pool = { opts, waiting, workers, .done = crashes->len - waiting->len,
			     .total = crashes->len };

	if (pool.done)
		term_note("%u of %u crashes have a result in %s already", pool.done, pool.total,
			  opts->out_dir);

	struct sr_error *err = run_pool(&pool);

	stop_workers(&pool);
	term_progress_end();
	return err;
}
