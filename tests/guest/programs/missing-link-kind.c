// SPDX-License-Identifier: GPL-2.0-or-later
// Asks for a kind of network device that the guest lacks. Only the reply says so.
#include <sys/socket.h>
#include <linux/rtnetlink.h>

#include "pair.h"

static void *add_link(void *unused)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct rtattr info, kind;
		char name[8];
	} request = {
		.header = { sizeof(request), RTM_NEWLINK, NLM_F_REQUEST | NLM_F_CREATE },
		.info = { RTA_LENGTH(RTA_LENGTH(8)), IFLA_LINKINFO },
		.kind = { RTA_LENGTH(8), IFLA_INFO_KIND },
		.name = "bond",
	};

	send(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), &request, sizeof(request), 0);
	return NULL;
}

int main(void)
{
	beside_a_pair(add_link);
	return 0;
}
