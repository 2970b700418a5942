/* Polling for the signed bundle. */
#pragma once

#include "cgfenced/core/daemon.h"

struct bundles {
	json_t *bundle;  /* the last good one, or NULL */
	bool is_damaged; /* one is stored, but cannot be read */
	char *problem;   /* of the last poll, or NULL */
	char *etag;      /* of `bundle` */
	json_t *fetched; /* what is being checked */
	struct job *job;
	unsigned int failures; /* in a row */
	sd_event_source *timer;
};

/* Loads the stored one. */
int bundles_prepare(struct daemon *daemon, struct error *error);
/* Follows the settings. Polls at once if `now`, or if there is no bundle yet. */
void bundles_configure(struct daemon *daemon, bool now);
