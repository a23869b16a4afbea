// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

struct channel *channel_create(int fd, bool to_stub)
{
	struct channel *channel = g_new(struct channel, 1);

	// QEMU takes the next request as the acknowledgement of its last reply, while a stray '+'
	// would stop a guest that runs.
	*channel = (struct channel){ .fd = fd, .to_stub = to_stub, .acks = !to_stub };
	channel->packet = g_string_new(NULL);
	channel->input = g_string_new(NULL);
	channel->sent = g_string_new(NULL);
	return channel;
}

void channel_destroy(struct channel *channel)
{
	if (!channel)
		return;
	close(channel->fd);
	g_string_free(channel->packet, TRUE);
	g_string_free(channel->input, TRUE);
	g_string_free(channel->sent, TRUE);
	g_free(channel);
}

static void write_all(struct channel *channel, const char *data, size_t len)
{
	while (len && !channel->closed) {
		ssize_t n = send(channel->fd, data, len, MSG_NOSIGNAL);

		if (n < 0) {
			channel->closed = errno != EINTR;
			continue;
		}
		data += n;
		len -= n;
	}
}

void channel_send(struct channel *channel, const char *payload)
{
	g_string_truncate(channel->sent, 0);
	rsp_encode(channel->sent, payload, strlen(payload));
	write_all(channel, channel->sent->str, channel->sent->len);
}

static bool read_more(struct channel *channel, int timeout_ms)
{
	struct pollfd ready = { .fd = channel->fd, .events = POLLIN };
	char buf[RSP_MAX_PAYLOAD];

	if (channel->closed || poll(&ready, 1, timeout_ms) <= 0)
		return false;

	ssize_t n = recv(channel->fd, buf, sizeof(buf), 0);

	if (n <= 0) {
		channel->closed = !n || errno != EINTR;
		return false;
	}
	g_string_append_len(channel->input, buf, n);
	return true;
}

enum rsp_kind channel_receive(struct channel *channel, int timeout_ms)
{
	for (;;) {
		size_t consumed;
		enum rsp_kind kind = rsp_decode(channel->input->str, channel->input->len,
						channel->to_stub, channel->packet, &consumed);

		g_string_erase(channel->input, 0, (gssize)consumed);
		if (channel->acks && (kind == RSP_PACKET || kind == RSP_CORRUPT))
			write_all(channel, kind == RSP_PACKET ? "+" : "-", 1);
		if (channel->acks && kind == RSP_NAK)
			write_all(channel, channel->sent->str, channel->sent->len);
		if (kind == RSP_PACKET || kind == RSP_INTERRUPT)
			return kind;
		if (kind == RSP_INCOMPLETE && !read_more(channel, timeout_ms))
			return kind;
	}
}
