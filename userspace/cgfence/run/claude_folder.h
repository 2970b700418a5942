/*
 * Claude Code has to write its state file and its plugins' data, and both can name commands. So
 * its preset points CLAUDE_CONFIG_DIR at a folder of the project's state. That holds links to the
 * user's settings and transcripts, and copies of what Claude Code writes.
 */
#pragma once

#include "cgfence/run/agent_copies.h"
#include "rules/verdicts.h"

/* The folder of its login, if that is not its own. */
#define CLAUDE_LOGIN_VARIABLE "CLAUDE_SECURESTORAGE_CONFIG_DIR"

/* The user's ~/.claude.json, wherever that is. */
NEVER_NULL char *claude_state_file(const struct policy *policy);
/*
 * Makes the links. Where that cannot be done, it takes the folder out of `environment`. `state`,
 * unless NULL, is copied in place of the state file.
 */
void claude_folder_prepare(struct rule_stack rules, json_t *state, struct strlist *environment,
			   struct agent_copies *copies, struct strlist *notes);
