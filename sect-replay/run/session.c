// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/session.h"

#include "run/guests.h"
#include "run/modules.h"
#include "symbols/symtab.h"

#define MAX_DEFAULT_JOBS 16

struct sr_error *session_create(struct kernel *kernel, struct program *program,
				const struct session_opts *opts, struct session **ret)
{
	g_autoptr(session) new = g_new0(struct session, 1);

	new->kernel = kernel_ref(kernel);
	new->program = program_ref(program);
	new->runner = guests_create(
		kernel, opts->jobs ?: MIN(g_get_num_processors(), MAX_DEFAULT_JOBS), opts->kvm);
	SR_TRY(symtab_create(kernel->vmlinux, kernel->source_dir, &new->symtab));
	SR_TRY(modules_add_symbols(kernel, new->symtab));
	*ret = g_steal_pointer(&new);
	return NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	runner_destroy(session->runner);
	symtab_destroy(session->symtab);
	program_unref(session->program);
	kernel_unref(session->kernel);
	g_free(session);
}

bool session_has_second_cpu(const struct session *session)
{
	return !session->kernel || session->kernel->has_sched_ext;
}

void session_set_program(struct session *session, struct program *program)
{
	struct program *old = session->program;

	session->program = program_ref(program);
	session->scope = (struct sect_scope){ 0 };
	session->stateful = false;
	program_unref(old);
}

struct run_job session_job(const struct session *session, const GArray *rules, bool fresh)
{
	return (struct run_job){
		.program = session->program,
		.scope = session->scope,
		.policy = SECT_POLICY_RULES,
		.rules = rules ? (const struct sect_rule *)(void *)rules->data : NULL,
		.n_rules = rules ? rules->len : 0,
		.fresh = fresh,
	};
}

struct sr_error *session_try(struct session *session, const GArray *rules, struct run **ret)
{
	const struct run_job job = session_job(session, rules, session->stateful);

	return runner_run(session->runner, &job, ret);
}

struct sr_error *session_confirm(struct session *session, const GArray *rules, struct run **ret)
{
	const struct run_job job = session_job(session, rules, true);

	return runner_run(session->runner, &job, ret);
}
