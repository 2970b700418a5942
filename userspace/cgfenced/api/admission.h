/* The steps by which a sandbox is made. admit.c lists them in order. */
#pragma once

#include "cgfenced/api/call.h"

struct admission {
	struct call *call;
	struct sandbox *sandbox; /* not known to the daemon until the last step */
	int process;             /* the /proc folder of a `start`'s child */
	int parent_cgroup;
	struct scope *scope;
	bool has_begun;
	bool is_held; /* a container that waits for this, and is killed if it fails */

	struct job_result compiled;
	uint64_t compiled_under; /* see updates_above() */
	char *certificate;
};

/* 0 to go on, -EINPROGRESS to wait, or why the sandbox is refused. */
typedef int admission_step(struct admission *admission, struct error *error);

/* admit_rules.c */
admission_step resolve_ceilings, compile_table, make_authority, install_rules;
/* admit_cgroup.c */
admission_step check_child, check_attachable, learn_views, check_no_way_out, choose_cgroup,
	move_child;
