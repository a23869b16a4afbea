// SPDX-License-Identifier: GPL-2.0-or-later
// The network devices that syzkaller's programs expect, with its names and addresses. As there, a
// kind of device that the kernel lacks is done without.
#ifndef SYZ_NETWORK_H
#define SYZ_NETWORK_H

#include <asm/ioctl.h>
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "executor/syz/system.h"

// The kernel's headers export these only together with those of the C library.
#define INET_FAMILY 2
#define INET6_FAMILY 10
#define NETLINK_FAMILY 16
#define DATAGRAM 2
#define DEVICE_UP 1

#define SETTLE_NETWORK_MS 3000 // new devices check and announce their addresses
#define TUN_FD 200
#define LOCAL_HOST 0xaa
#define REMOTE_HOST 0xbb

struct device_request { // a struct ifreq
	char name[16];
	int value, rest[5];
};

struct request {
	struct nlmsghdr header;
	unsigned char body[128];
};

static unsigned string_size(const char *string)
{
	return *string ? 1 + string_size(string + 1) : 1;
}

static void copy_bytes(void *to, const void *from, unsigned size)
{
	while (size--)
		((volatile char *)to)[size] = ((const char *)from)[size];
}

static void add_bytes(struct request *request, const void *data, unsigned size)
{
	copy_bytes((char *)request + request->header.nlmsg_len, data, size);
	request->header.nlmsg_len += NLMSG_ALIGN(size);
}

static void add_attribute(struct request *request, unsigned type, const void *data, unsigned size)
{
	add_bytes(request, &(struct nlattr){ NLA_HDRLEN + size, type }, NLA_HDRLEN);
	add_bytes(request, data, size);
}

static void begin_request(struct request *request, unsigned type, const void *body, unsigned size)
{
	request->header = (struct nlmsghdr){ NLMSG_HDRLEN, type, NLM_F_REQUEST | NLM_F_CREATE };
	add_bytes(request, body, size);
}

static void send_request(long sock, const struct request *request)
{
	sys(write, sock, request, request->header.nlmsg_len);
}

static long ask_device(long fd, unsigned command, const char *name, int value)
{
	struct device_request request = { .value = value };

	copy_bytes(request.name, name, string_size(name));
	return sys(ioctl, fd, command, &request) ?: request.value;
}

static void create_device(long sock, const char *kind)
{
	struct request request, info;

	begin_request(&info, 0, 0, 0);
	add_attribute(&info, IFLA_INFO_KIND, kind, string_size(kind));
	begin_request(&request, RTM_NEWLINK, &(struct ifinfomsg){ 0 }, sizeof(struct ifinfomsg));
	add_attribute(&request, IFLA_LINKINFO, info.body, info.header.nlmsg_len - NLMSG_HDRLEN);
	send_request(sock, &request);
}

// 172.20.20.@host, or fe80::@host.
static void add_host(struct request *request, unsigned type, unsigned family, unsigned char host)
{
	const unsigned char v4[] = { 172, 20, 20, host }, v6[16] = { 0xfe, 0x80, [15] = host };

	add_attribute(request, type, family == INET_FAMILY ? v4 : v6,
		      family == INET_FAMILY ? sizeof(v4) : sizeof(v6));
}

static void add_address(long sock, unsigned index, unsigned family, unsigned host)
{
	const struct ifaddrmsg address = { family, family == INET_FAMILY ? 24 : 120, IFA_F_NODAD,
					   .ifa_index = index };
	struct request request;

	begin_request(&request, RTM_NEWADDR, &address, sizeof(address));
	add_host(&request, IFA_LOCAL, family, host);
	send_request(sock, &request);
}

// Give the device its addresses, of which @host is the last byte, and bring it up.
static long configure_device(long sock, const char *name, unsigned host, int has_mac)
{
	const unsigned char mac[] = { 0xaa, 0xaa, 0xaa, 0xaa, 0xaa, host };
	long index = ask_device(sock, SIOCGIFINDEX, name, 0);
	const struct ifinfomsg link = { .ifi_index = index,
					.ifi_flags = DEVICE_UP,
					.ifi_change = DEVICE_UP };
	struct request request;

	if (failed(index))
		return index;
	add_address(sock, index, INET_FAMILY, host);
	add_address(sock, index, INET6_FAMILY, host);
	begin_request(&request, RTM_NEWLINK, &link, sizeof(link));
	if (has_mac)
		add_attribute(&request, IFLA_ADDRESS, mac, sizeof(mac));
	send_request(sock, &request);
	return index;
}

static void add_remote_neighbour(long sock, unsigned index, unsigned family)
{
	static const unsigned char mac[] = { 0xaa, 0xaa, 0xaa, 0xaa, 0xaa, REMOTE_HOST };
	const struct ndmsg neighbour = { family, .ndm_ifindex = index, .ndm_state = NUD_PERMANENT };
	struct request request;

	begin_request(&request, RTM_NEWNEIGH, &neighbour, sizeof(neighbour));
	add_host(&request, NDA_DST, family, REMOTE_HOST);
	add_attribute(&request, NDA_LLADDR, mac, sizeof(mac));
	send_request(sock, &request);
}

static void set_up_tun(long sock)
{
	long fd = must(sys(open, "/dev/net/tun", O_RDWR | O_NONBLOCK),
		       "the option tun needs CONFIG_TUN: opening /dev/net/tun");

	must(ask_device(fd, TUNSETIFF, "syz_tun", IFF_TAP | IFF_NO_PI), "creating syz_tun");
	sys(dup2, fd, TUN_FD);
	sys(close, fd);
	write_file("/proc/sys/net/ipv6/conf/syz_tun/accept_dad", "0");
	write_file("/proc/sys/net/ipv6/conf/syz_tun/router_solicitations", "0");

	long index = configure_device(sock, "syz_tun", LOCAL_HOST, 1);

	add_remote_neighbour(sock, index, INET_FAMILY);
	add_remote_neighbour(sock, index, INET6_FAMILY);
}

// Those that stand alone. The kernel numbers the new ones from 0, and makes the tunnels itself.
static void set_up_test_devices(long sock)
{
	static const struct {
		const char *name, *kind;
		unsigned char host, has_mac;
	} devices[] = {
		{ "lo", 0, 10, 1 },
		{ "sit0", 0, 11, 0 },
		{ "bridge0", "bridge", 12, 1 },
		{ "tunl0", 0, 14, 0 },
		{ "gre0", 0, 15, 0 },
		{ "gretap0", 0, 16, 1 },
		{ "ip_vti0", 0, 17, 0 },
		{ "ip6_vti0", 0, 18, 0 },
		{ "ip6tnl0", 0, 19, 0 },
		{ "ip6gre0", 0, 20, 0 },
		{ "erspan0", 0, 22, 1 },
		{ "bond0", "bond", 23, 1 },
		{ "veth0", "veth", 24, 1 },
		{ "veth1", 0, 25, 1 },
		{ "team0", "team", 26, 1 },
		{ "dummy0", "dummy", 36, 1 },
	};

	for (unsigned i = 0; i < COUNT(devices); i++) {
		if (devices[i].kind && failed(ask_device(sock, SIOCGIFINDEX, devices[i].name, 0)))
			create_device(sock, devices[i].kind);
		configure_device(sock, devices[i].name, devices[i].host, devices[i].has_mac);
	}
}

static void set_up_network(unsigned flags)
{
	long sock = sys(socket, NETLINK_FAMILY, DATAGRAM, NETLINK_ROUTE);

	if (flags & CODE_LOOPBACK)
		ask_device(sock, SIOCSIFFLAGS, "lo", DEVICE_UP);
	if (flags & CODE_TUN)
		set_up_tun(sock);
	if (flags & CODE_NETDEV)
		set_up_test_devices(sock);
	sys(close, sock);
	if (flags & (CODE_TUN | CODE_NETDEV))
		sleep_ms(SETTLE_NETWORK_MS);
}

#endif
