/* `cgfence setup`: puts bpf in the kernel's LSM list for the next boot, or takes that back. */
#pragma once

#include "base/json.h"
#include "cgfence/setup/plan.h"

struct setup {
	const char *root; /* put before every path: "" for this machine */
	bool undo;

	const struct loader *loader; /* NULL if the boot line is left alone */
	json_t *record;              /* what earlier runs changed, and this one will */
	struct plan boot, service;
	char *list; /* the value of `lsm=` at the next boot, where it is known */
	struct strlist notes;
	struct strlist manual_steps; /* what only the user can do */
	bool needs_reboot;
};

#define AUTO_SETUP AUTO(setup_done)

/* Changes nothing. -EOPNOTSUPP if this machine cannot be set up. */
int setup_plan(struct setup *setup, struct error *error);
int setup_apply(struct setup *setup, struct error *error);
void setup_done(struct setup *setup);
