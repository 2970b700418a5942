/* The machine's ceilings, and each sandbox's own resolved form of them. */
#pragma once

#include "cgfenced/api/call.h"

struct host_ceilings {
	json_t *file;      /* the source of the file's last good text, or NULL */
	json_t *seen;      /* the one read last, good or not */
	char *problem;     /* with the file as it is now, or NULL */
	struct job *check; /* of `seen` */

	json_t *sources;                /* all that count */
	char digest[DIGEST_TEXT_BYTES]; /* of those; empty for none */
	ARRAY(struct renewal *) renewals;
	sd_event_source *catch_up;
};

/* ceiling_file.c */
/* Once the stored bundle is loaded, and the sandboxes adopted. */
int ceilings_start(struct daemon *daemon, struct error *error);
/* Reads the file, and has it checked and applied if it has changed. */
void ceilings_notice_file(struct daemon *daemon);
/* After a change of the file or the bundle. */
void ceilings_changed(struct daemon *daemon);
/* Why no sandbox may start, or NULL. The caller frees it. */
char *ceilings_obstacle(const struct daemon *daemon);

/* ceiling_sandboxes.c */
/* For `start` and `attach`: puts the new sandbox's ceilings in the request, or -EINPROGRESS. */
int ceilings_for_request(struct call *call, uid_t owner);
/* Brings one more sandbox up to date. */
int ceilings_catch_up(sd_event_source *source, void *daemon);
/* Whether the file is being checked, or some sandbox is not up to date. */
bool ceilings_are_changing(const struct daemon *daemon);
/* Sets the sandbox's from the form that is recorded, {digest, ceilings}. NULL is none. */
int sandbox_take_ceilings(struct sandbox *sandbox, const json_t *resolved, struct error *error);
json_t *sandbox_ceilings_to_json(const struct sandbox *sandbox);
