/* How each agent keeps its login, and where it sends it. */
#pragma once

#include <stdbool.h>

#define LOGIN_LIST_SIZE 6

/* The lists end with NULL. */
struct login_kind {
	const char *name;  /* in `secrets` */
	const char *agent; /* its command */
	const char *title;
	const char *folder_variable, *folder; /* the second is in the home */
	const char *file, *drafts;            /* in that folder; the second is a pattern */
	const char *settings;

	/* Members of the file. The tokens are members of `tokens`. */
	const char *key, *tokens;
	const char *access, *refresh, *identity;

	const char *token_host, *token_path;
	const char *hosts[LOGIN_LIST_SIZE];     /* that get the access token or a key */
	const char *variables[LOGIN_LIST_SIZE]; /* that may hold one */
	/* Regular expressions: the settings that name another server, and what makes all do so. */
	const char *url_settings, *any_url_if;

	/* Folders that are made as locks, or else files for flock(). From the agent's folder. */
	bool locks_are_folders;
	const char *refresh_lock, *write_lock;
};

/* NULL if there is none. */
const struct login_kind *login_kind_named(const char *name);
