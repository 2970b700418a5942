#include "gateway/proxy/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

static void copy_end(const union socket_address *end, __be32 address[4], __be16 *port)
{
	if (end->any.sa_family == AF_INET)
		memcpy(address, &end->ipv4.sin_addr, sizeof(end->ipv4.sin_addr));
	else
		memcpy(address, &end->ipv6.sin6_addr, sizeof(end->ipv6.sin6_addr));
	*port = end->ipv4.sin_port; /* both families have it in the same place */
}

static bool name_peer(int fd, struct inet_diag_req_v2 *ret)
{
	union socket_address own = { 0 }, peer = { 0 };

	if (getsockname(fd, &own.any, &(socklen_t){ sizeof(own) }) < 0 ||
	    getpeername(fd, &peer.any, &(socklen_t){ sizeof(peer) }) < 0)
		return false;
	*ret = (struct inet_diag_req_v2){
		.sdiag_family = (uint8_t)own.any.sa_family,
		.sdiag_protocol = IPPROTO_TCP,
		.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};
	copy_end(&peer, ret->id.idiag_src, &ret->id.idiag_sport);
	copy_end(&own, ret->id.idiag_dst, &ret->id.idiag_dport);
	return true;
}

/* By sock_diag(7). A socket that no process holds any more has no inode. */
static enum peer_state ask_kernel(int fd)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { .header = { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 } };
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;
	AUTO_CLOSE int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (netlink < 0 || !name_peer(fd, &request.body))
		return PEER_UNKNOWN;
	if (send(netlink, &request, sizeof(request), 0) < 0)
		return PEER_UNKNOWN;
	if (recv(netlink, &reply, sizeof(reply), MSG_DONTWAIT) != sizeof(reply) ||
	    reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return PEER_UNKNOWN;
	return reply.body.idiag_inode ? PEER_PRESENT : PEER_GONE;
}

enum peer_state peer_state_of(int fd)
{
	struct pollfd watched = { .fd = fd, .events = POLLRDHUP };

	poll(&watched, 1, 0);
	if (watched.revents & (POLLHUP | POLLERR))
		return PEER_GONE;
	const enum peer_state state = ask_kernel(fd);
	if (state == PEER_UNKNOWN && !(watched.revents & POLLRDHUP))
		return PEER_PRESENT;
	return state;
}
