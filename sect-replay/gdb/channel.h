// SPDX-License-Identifier: GPL-2.0-or-later
// One end of a remote-protocol connection, over a stream socket.
#pragma once

#include "gdb/rsp.h"

typedef struct channel {
	int fd;
	bool to_stub; // the other end is a stub, not a debugger
	bool acks; // acknowledge each packet
	bool closed; // by the other end
	GString *packet; // the payload that was received last
	GString *input, *sent;
} channel;

/** Takes over @fd. */
struct channel *channel_create(int fd, bool to_stub);
void channel_destroy(struct channel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(channel, channel_destroy)

/** If the other end has gone, this sets @closed. */
void channel_send(struct channel *channel, const char *payload);

/**
 * Wait for an RSP_PACKET, which goes into @packet, or an RSP_INTERRUPT. RSP_INCOMPLETE means that
 * @timeout_ms passed without input, a signal came or the connection is @closed.
 */
enum rsp_kind channel_receive(struct channel *channel, int timeout_ms);
