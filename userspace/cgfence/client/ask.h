/* Asking the daemon, and saying why when it is not there. */
#pragma once

#include "control/client.h"

#define ASK_TIMEOUT_MS 60000

/* Uses the socket that this process may use. `client` is left open for what follows the reply. */
int ask_with(struct client *client, const json_t *request, int fd, int timeout_ms, json_t **ret,
	     struct error *error);
int ask(const json_t *request, json_t **ret, struct error *error);
/* A request whose only member is `name`, unless that is NULL. */
int ask_about(const char *op, const char *name, json_t **ret, struct error *error);
/* Calls `take` for each logged event, then sets `after` in `request` to go on from there. */
int ask_for_events(json_t *request, void (*take)(json_t *event, void *context), void *context,
		   struct error *error);
/* Gives up sooner, as a daemon that is stuck is an answer too. */
int ask_status(json_t **ret, struct error *error);
/* Prints the error, and returns the exit status for it. */
int ask_failed(int code, const struct error *error);
/* Why the daemon last failed to start, or NULL. The caller frees it. */
char *daemon_start_failure(void);
