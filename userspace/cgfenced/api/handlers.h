/* The answers to requests. requests.c says who may ask for which. */
#pragma once

#include "cgfenced/api/call.h"

/* admit.c */
int handle_start(struct call *call);
int handle_attach(struct call *call);
void admission_free(struct admission *admission);

/* decisions.c */
int handle_change(struct call *call); /* update, allow and revoke */
int handle_request(struct call *call);
int handle_refuse(struct call *call);

/* events.c */
int handle_events(struct call *call);
/* One stretch of the log for a connection that is replaying. */
void events_replay(struct connection *connection);
void events_pass_on(struct daemon *daemon, const json_t *event, const char *line);

/* signatures.c */
int handle_sign(struct call *call);

/* requests.c */
void requests_answer(struct connection *connection);
void requests_drop(struct connection *connection);
