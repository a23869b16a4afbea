// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/step_open.h"
#include "gdb/debugger.h"
#include "step/prompt.h"

extern const struct command cmd_step;

static struct sr_error *open_debugger(struct stepper *stepper)
{
	SR_TRY(debugger_run(stepper, &(struct debugger_opts){ 0 }));
	return stepper_execute(stepper, "where");
}

static struct sr_error *run_step(char **argv, enum exit_status *status)
{
	g_auto(opened_trace) opened = { 0 };
	g_auto(args) line = { 0 };
	const struct args_spec spec = {
		.command = &cmd_step,
		.options = { step_open_entries(&opened), kernel_opts_entries(&opened.opts.kernel),
			     trace_opts_entries(&opened.opts) },
		.min_words = 1,
		.max_words = 1,
	};

	SR_TRY(args_parse(&spec, argv, &line));
	if (line.json)
		return sr_error_new(
			SR_ERR_INPUT,
			"step has no JSON form; 'sect-replay explain --json' has the race");
	SR_TRY(step_open(&opened, line.words[0]));
	opened.stepper->open_debugger = open_debugger;
	return prompt_run(opened.stepper);
}

const struct command cmd_step = {
	.name = "step",
	.usage = "TRACE",
	.summary = "Walk the schedule at a prompt, forwards and backwards",
	.description = "'help' at the prompt lists the commands. They can also come from stdin:\n"
		       "  printf 'race\\nstack\\nlocks\\nflip\\n' | sect-replay step crash.sect\n",
	.run = run_step,
};
