/* What the administrator has set for the whole machine. */
#pragma once

#include "cgfenced/core/health.h"

struct host_ceilings {
	json_t *file;      /* the source of the file's last good text, or NULL */
	json_t *seen;      /* the one read last, good or not */
	char *problem;     /* with the file as it is now, or NULL */
	struct job *check; /* of `seen` */

	json_t *sources;                /* all that count */
	char digest[DIGEST_TEXT_BYTES]; /* of those; empty for none */
};

struct bundles {
	json_t *bundle;  /* the last good one, or NULL */
	bool is_damaged; /* one is stored, but cannot be read */
	bool is_expired; /* as was last announced */
	char *problem;   /* of the last poll, or NULL */
	char *etag;      /* of `bundle` */
	json_t *fetched; /* what is being checked */
	struct job *job;
	unsigned int failures; /* in a row */
	sd_event_source *timer;
};

struct fleet {
	struct host_ceilings ceilings;
	struct bundles bundles;

	struct job *require_job;
	uint64_t require_mounts; /* the version for which that table is compiled */
	bool require_follows_links;

	sd_event_source *heartbeat;

	struct job *settings_job;
	char *settings_problem; /* with the file as it was last read, or NULL */
};
