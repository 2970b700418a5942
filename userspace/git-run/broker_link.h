/* Asks the broker, which runs outside the sandbox, for a change that the kernel would refuse. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/json.h"
#include "checked/protocol.h"

struct broker_link {
	char *socket_path; /* NULL if the rules do not allow it */
	const char *home;
	int fd;
};

struct reply {
	enum answer answer;
	int result; /* 0 or a negative errno */
	char *why;
	char *held;
};

#define AUTO_REPLY AUTO(reply_done)

/* `content` is a file in memory, or -1. Without a broker, whatever git relies on is refused. */
struct reply broker_ask(struct broker_link *broker, const char *op, const char *path, mode_t mode,
			int content);
/* In the form of a reply to `show`, or NULL. */
json_t *broker_starting_rules(void);
void reply_done(struct reply *reply);
void broker_link_done(struct broker_link *broker);
