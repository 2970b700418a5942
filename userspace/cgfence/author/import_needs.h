/*
 * The other tools restrict the commands that an agent starts, but a policy confines the agent too.
 * So no imported restriction may take away what the agent needs to start.
 */
#pragma once

#include "cgfence/author/importer.h"

struct need {
	char *text;            /* for an `except` */
	struct strlist probes; /* paths, of which a restriction must cover none */
	bool is_written;
	bool is_agents_folder; /* whose path is the first probe */
	bool is_implied;       /* the other tool keeps it open too */
};

struct needs {
	ARRAY(struct need) all; /* folders come before what is in them */
};

void needs_find(const struct import *import, struct needs *ret);
/* The path at which the restriction takes the need away, or NULL. */
const char *need_hit(const struct need *need, const struct held_path *restriction);
/* Git gives up on settings that it cannot read, while the other tools make them look absent. */
void needs_spare_git(struct import *import, const struct policy *result);
void needs_done(struct needs *needs);
