/* The lines with which `run` closes, if anything was blocked or left behind. */
#pragma once

#include <stdint.h>

#include "base/json.h"

struct summary {
	uint64_t blocked, would_block;
	struct strlist flags; /* that would allow it next time, quoted for a shell */
	bool more_flags;
	struct strlist warnings; /* a line for each flag that is risky */
	json_t *stop; /* the latest such event: a sandbox's own comes after its children's */
};

void summary_add(struct summary *summary, const json_t *denial);
void summary_add_stop(struct summary *summary, json_t *stop);
/* Appends the lines, and frees the summary. */
void summary_finish(struct summary *summary, const char *sandbox_name, struct strlist *lines);
