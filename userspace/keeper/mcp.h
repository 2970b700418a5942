/* Claude Code keeps its logins to MCP servers in the same file, and refreshes those itself. */
#pragma once

#include "keeper/store.h"

struct mcp_logins {
	char *copy;    /* the sandbox's file */
	json_t *known; /* as both files last had them */
};

/* Saves in the user's file those that the sandbox has changed. */
void mcp_save_changes(const struct store *store, struct mcp_logins *logins);
