/* The daemon's reading of a request. Its bytes may come from any user or sandbox. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"

#define PROTOCOL_VERSION 1

enum request_op {
	REQUEST_STATUS,
	REQUEST_START,
	REQUEST_ATTACH,
	REQUEST_DETACH,
	REQUEST_STOP,
	REQUEST_LIST,
	REQUEST_SHOW,
	REQUEST_UPDATE,
	REQUEST_EVENTS,
	REQUEST_ALLOW,
	REQUEST_REVOKE,
	REQUEST_REQUEST,
	REQUEST_REFUSE,
	REQUEST_UNLOAD,
	REQUEST_RELOAD,
	REQUEST_SIGN,
	REQUEST_CONTAIN,
	REQUEST_OP_COUNT,
};

/* Members that the request left out are 0 or NULL. */
struct control_request {
	enum request_op op;
	char *name; /* a sandbox's name or id */
	char *purpose;
	struct strlist command;
	json_t *policy, *spec; /* objects, which cgfence-compile checks */
	json_t *secrets;       /* each variable's `stand_in` and `value` */
	json_t *report;        /* a signer's, no larger than an event may be */
	uid_t owner;
	json_int_t seconds; /* `ttl` or `for` */
	char *access, *target, *reason;
	char *grant, *answers;
	char *since;
	json_int_t after;
	bool follow;
};

#define AUTO_CONTROL_REQUEST AUTO(control_request_done)

/* `line` is without its newline. On success the request has every member that its op needs. */
int control_request_parse(const char *line, size_t length, struct control_request *ret,
			  struct error *error);
void control_request_done(struct control_request *request);
/* {"ok":false,...} for a negative errno. */
json_t *control_refusal(int code, const struct error *error);
