/* What SIGHUP and `cgfence reload` read again. */
#pragma once

#include "cgfenced/api/call.h"

/* Before the ring buffer is read. */
int host_policy_prepare(struct daemon *daemon, struct error *error);
/* Once the sandboxes are adopted. */
int host_policy_start(struct daemon *daemon, struct error *error);
/* The settings, the ceiling and the bundle. */
void daemon_reload(struct daemon *daemon);
/* Answers once all of it is in force. Other users have only the ceiling's file read. */
int handle_reload(struct call *call);
/* Adds what `status` and `reload` say of them. */
void host_policy_describe(const struct daemon *daemon, json_t *reply);
