// SPDX-License-Identifier: GPL-2.0-or-later
// A client of QEMU's monitor protocol.
#pragma once

#include "util/json.h"

typedef struct qmp qmp;

/** Takes over the connected socket @fd, even on failure. Does not wait for QEMU. */
struct sr_error *qmp_open(int fd, struct qmp **ret);
void qmp_close(struct qmp *qmp);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qmp, qmp_close)

/** Run @command. @arguments, which may be NULL, is consumed. @ret may be NULL. */
struct sr_error *qmp_execute(struct qmp *qmp, const char *command, json_t *arguments, json_t **ret);
/** Send @command without waiting. If it fails, so does the next call that waits. */
struct sr_error *qmp_post(struct qmp *qmp, const char *command, json_t *arguments);
/** Give QEMU a copy of @fd, under @name. */
struct sr_error *qmp_pass_fd(struct qmp *qmp, const char *name, int fd);
/** Poll the query @command until its "status" is @wanted. The status "failed" is an error. */
struct sr_error *qmp_await_status(struct qmp *qmp, const char *command, const char *wanted);
