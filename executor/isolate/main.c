// SPDX-License-Identifier: GPL-2.0-or-later
// The launcher of `isolate`: see abi/isolate.h.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "compare.h"
#include "container.h"
#include "receiver.h"
#include "sender.h"

struct tally {
	unsigned compared, masked, differing;
};

static const struct round *rounds[ALL_ROUNDS];

static const char *text_of(int round, const char *name, int nr)
{
	const struct result *result = round_find(rounds[round], name, nr);

	return result ? result->text : "";
}

static void compare_result(const struct result *result, struct tally *tally)
{
	const char *texts[ALL_ROUNDS];
	bool prints = strcmp(result->name, RESULT_OUTPUT) == 0;

	for (int i = 0; i < ALL_ROUNDS; i++)
		texts[i] = text_of(i, result->name, result->nr);

	// Any printed number may be one of the machine's. A leak still shows in the call that got
	// it.
	struct comparison comparison = compare_rounds(texts, prints && rounds[0]->saw_machine);

	tally->compared++;
	tally->masked += comparison.masked;
	if (!comparison.differs)
		return;
	tally->differing++;
	printf(SECT_ISOLATE_DIFFERS "\t%d\t%d", result->nr, result->fd);
	print_field(result->name);
	print_field(comparison.alone);
	print_field(comparison.beside);
	putchar('\n');
}

static struct tally compare_all(void)
{
	const struct round *alone = rounds[0], *beside = rounds[SECT_ISOLATE_ROUNDS];
	struct tally tally = { 0 };

	for (int i = 0; i < beside->n_results; i++)
		compare_result(&beside->results[i], &tally);
	for (int i = 0; i < alone->n_results; i++)
		if (!round_find(beside, alone->results[i].name, alone->results[i].nr))
			compare_result(&alone->results[i], &tally);
	return tally;
}

static void check_rounds(void)
{
	const char *end = text_of(0, RESULT_END, -1), *output = text_of(0, RESULT_OUTPUT, -1);

	if (*end)
		trouble("without the sender, the receiver %s%s%s", end, *output ? ": " : "",
			output);
	if (rounds[0]->full || rounds[SECT_ISOLATE_ROUNDS]->full)
		trouble("the receiver's results do not fit in %d of %d KiB each", MAX_RESULTS,
			RESULT_BYTES >> 10);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

// The host asks for points from the first thread on. Earlier rounds need not be in the log.
static void start_logging(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) == 0)
		pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	int n_sender = argc > 1 ? atoi(argv[1]) : -1;

	if (n_sender < 0 || n_sender > argc - 2)
		return 2;
	if (strchr(argv[1], ':'))
		container_set_namespaces(strtoul(strchr(argv[1], ':') + 1, NULL, 16));
	// Distributions open these to every user, and so to containers.
	chmod("/dev/net/tun", 0666);
	chmod("/dev/fuse", 0666);
	sender_load(argv + 2, n_sender);
	for (int i = 0; i < ALL_ROUNDS; i++) {
		if (i == SECT_ISOLATE_ROUNDS - 1)
			start_logging();
		if (i == SECT_ISOLATE_ROUNDS)
			sender_run();
		sleep_ms(SECT_ISOLATE_GAP_MS);
		rounds[i] = receiver_run(argv + 2 + n_sender, argc - 2 - n_sender);
	}
	check_rounds();

	struct tally tally = compare_all();

	printf(SECT_ISOLATE_COMPARED "\t%u\t%u\n", tally.compared, tally.masked);
	if (!tally.differing)
		return 0;
	puts("the receiver can tell that the sender ran");
	fflush(stdout);
	abort();
}
