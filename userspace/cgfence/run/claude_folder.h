/*
 * Claude Code has to write its state file and its plugins' data, and both can name commands. So
 * its preset points CLAUDE_CONFIG_DIR at a folder of the project's state. That holds links to the
 * user's settings and transcripts, and copies of what Claude Code writes.
 */
#pragma once

#include "cgfence/run/agent_copies.h"
#include "rules/policy.h"

/* In a sandbox, gives CLAUDE_CONFIG_DIR the value that it has outside, by which policies go. */
void claude_folder_recall(void);
/* Makes the links. Where that cannot be done, it takes the folder out of `environment`. */
void claude_folder_prepare(const struct policy *policy, struct strlist *environment,
			   struct agent_copies *copies, struct strlist *notes);
