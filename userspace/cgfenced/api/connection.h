/* One client of the control sockets. No read or write here ever waits. */
#pragma once

#include "cgfenced/api/user_quota.h"
#include "cgfenced/core/sandbox.h"
#include "eventlog/replay.h"

enum phase {
	PHASE_READING,
	PHASE_ANSWERING,
	PHASE_DEFERRED, /* its handler runs again when the daemon wakes */
	PHASE_AWAITING, /* a person's decision */
	PHASE_REPLAYING,
	PHASE_FOLLOWING,
	PHASE_CLOSING, /* once its output is written */
};

struct server {
	struct connections connections;
	LIST_HEAD(, user_quota) quotas;
	uint64_t turns; /* taken by all so far */
	sd_event_source *next_turn, *listeners[2], *pause;
	int spare_fd; /* given up to tell a caller that no descriptor is left */
	void (*on_close)(struct connection *connection);
};

struct connection {
	TAILQ_ENTRY(connection) link, turn_link;
	struct daemon *daemon;
	struct user_quota *quota;
	enum phase phase;
	bool waits_for_turn;
	int fd;
	sd_event_source *io, *timeout;

	uid_t uid;
	pid_t pid;
	uint32_t inside; /* the handle of the sandbox that it comes from, or 0 */
	int received_fd; /* a pidfd, or from root anything */

	struct buffer input, output;
	size_t call_bytes, charged_bytes;
	struct call *call; /* the parsed request, until it is answered */
	struct event_filter filter;
	struct replay replay;
	bool follow;
};

/* Both take over the accepted socket. */
void connection_open(struct daemon *daemon, int fd);
void connection_turn_away(int fd, const char *why);
/* Sends the line, with a descriptor unless that is negative. The reply is taken over. */
void connection_reply(struct connection *connection, json_t *reply, int fd);
/* Writes what it can, then arranges the phase's next step. The connection may be gone afterwards.
 */
void connection_advance(struct connection *connection);
void connection_wait_for_turn(struct connection *connection, bool waits);
void connection_close(struct connection *connection);
