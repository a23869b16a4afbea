// SPDX-License-Identifier: GPL-2.0-or-later
#include "vm/qmp.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/interrupt.h"

#define REPLY_SECONDS 120

struct qmp {
	int fd;
	FILE *replies;
	unsigned unanswered;
};

void qmp_close(struct qmp *qmp)
{
	if (qmp && qmp->replies)
		fclose(qmp->replies);
	else if (qmp)
		close(qmp->fd);
	g_free(qmp);
}

static struct sr_error *send_request(struct qmp *qmp, const char *command, json_t *arguments,
				     int fd)
{
	g_autoptr(json_t) request =
		json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
	g_autofree char *text = json_dumps(request, JSON_COMPACT);
	struct iovec data = { text, strlen(text) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union {
		char bytes[CMSG_SPACE(sizeof(int))];
		struct cmsghdr header;
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	if (fd >= 0) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = control.bytes;
		message.msg_controllen = sizeof(control.bytes);
	}
	if (sendmsg(qmp->fd, &message, MSG_NOSIGNAL) != (ssize_t)data.iov_len)
		return sr_error_errno("cannot send '%s' to QEMU", command);
	qmp->unanswered++;
	return NULL;
}

// Skips the greeting, events, and the replies to posted commands.
static struct sr_error *read_reply(struct qmp *qmp, const char *command, json_t **ret)
{
	for (;;) {
		g_autofree char *line = NULL;
		size_t capacity = 0;

		if (getline(&line, &capacity, qmp->replies) < 0) {
			SR_TRY(interrupt_check());
			return sr_error_new(SR_ERR_SYSTEM, "QEMU did not answer '%s'", command);
		}

		g_autoptr(json_t) reply = json_loads(line, 0, NULL);
		json_t *error = json_object_get(reply, "error"),
		       *value = json_object_get(reply, "return");

		qmp->unanswered -= error || value;
		if (error)
			return sr_error_new(SR_ERR_SYSTEM, "QEMU refused '%s': %s", command,
					    json_string_value(json_object_get(error, "desc"))
						    ?: "?");
		if (!value || qmp->unanswered)
			continue;
		if (ret)
			*ret = json_incref(value);
		return NULL;
	}
}

struct sr_error *qmp_execute(struct qmp *qmp, const char *command, json_t *arguments, json_t **ret)
{
	SR_TRY(send_request(qmp, command, arguments, -1));
	return read_reply(qmp, command, ret);
}

struct sr_error *qmp_post(struct qmp *qmp, const char *command, json_t *arguments)
{
	return send_request(qmp, command, arguments, -1);
}

struct sr_error *qmp_pass_fd(struct qmp *qmp, const char *name, int fd)
{
	SR_TRY(send_request(qmp, "getfd", json_pack("{s:s}", "fdname", name), fd));
	return read_reply(qmp, "getfd", NULL);
}

struct sr_error *qmp_await_status(struct qmp *qmp, const char *command, const char *wanted)
{
	for (;;) {
		g_autoptr(json_t) reply = NULL;

		SR_TRY(qmp_execute(qmp, command, NULL, &reply));

		const char *status = json_string_value(json_object_get(reply, "status"));

		if (streq(status, wanted))
			return NULL;
		if (streq(status, "failed"))
			return sr_error_new(SR_ERR_SYSTEM, "QEMU failed: %s",
					    json_string_value(json_object_get(reply, "error-desc"))
						    ?: command);
		SR_TRY(interrupt_check());
		g_usleep(2 * G_TIME_SPAN_MILLISECOND);
	}
}

struct sr_error *qmp_open(int fd, struct qmp **ret)
{
	const struct timeval patience = { .tv_sec = REPLY_SECONDS };
	g_autoptr(qmp) new = g_new0(struct qmp, 1);

	new->fd = fd;
	new->replies = fdopen(fd, "r");
	if (!new->replies || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		return sr_error_errno("cannot talk to QEMU");
	SR_TRY(qmp_post(new, "qmp_capabilities", NULL));
	*ret = g_steal_pointer(&new);
	return NULL;
}
