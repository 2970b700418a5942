/* Making sandboxes. */
#pragma once

#include "cgfenced/core/sandbox.h"
#include "control/request.h"

struct caller {
	uid_t uid;
	pid_t pid;
	struct sandbox *inside; /* or NULL */
	struct connection *connection;
};

/* Both take the policy out of the request. After -EINPROGRESS it is to be made again. */
int admit_child(struct daemon *daemon, struct control_request *request, struct caller caller,
		int pidfd, struct sandbox **ret, struct error *error);
int admit_cgroup(struct daemon *daemon, struct control_request *request, int cgroup,
		 struct sandbox **ret, struct error *error);
