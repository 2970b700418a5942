/* One client of the control sockets. No read or write here ever waits. */
#pragma once

#include "cgfenced/core/user_quota.h"
#include "eventlog/replay.h"

enum phase {
	PHASE_READING,
	PHASE_ANSWERING,
	PHASE_DEFERRED, /* its request is answered anew once the ceiling or the scope is ready */
	PHASE_AWAITING, /* a sandbox's end, or a person's decision */
	PHASE_REPLAYING,
	PHASE_FOLLOWING,
	PHASE_CLOSING, /* once its output is written */
};

/* What a sandbox has asked a person for. */
struct access_request {
	char *id, *access, *target;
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
	size_t charged_bytes;

	bool was_deferred;
	struct job *job;  /* that resolves `ceilings` */
	json_t *ceilings; /* for the sandbox that it asks for */

	uint32_t awaited;    /* the handle of the sandbox being stopped */
	struct scope *scope; /* that systemd was asked for */
	struct access_request access_request;
	struct event_filter filter;
	struct replay replay;
	bool follow;
};

/* Takes over the accepted socket. */
void connection_open(struct daemon *daemon, int fd);
/* Sends the line, with a descriptor unless that is negative. The reply is taken over. */
void connection_reply(struct connection *connection, json_t *reply, int fd);
/* Writes what it can, then arranges the phase's next step. The connection may be gone afterwards.
 */
void connection_advance(struct connection *connection);
void connection_close(struct connection *connection);
/* Has a deferred request answered again, in its turn. */
void connection_resume(struct connection *connection);
void connections_resume(struct daemon *daemon);
/* Gives one waiting connection its turn. */
int connections_take_turn(sd_event_source *source, void *daemon);

/* What a turn consists of, by phase. */
void answer_request(struct connection *connection);
void replay_events(struct connection *connection);
