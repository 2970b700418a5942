/* Foresees what the kernel would refuse. A wrong guess opens nothing: the kernel still decides. */
#pragma once

#include <sys/stat.h>

#include "checked/sandbox_rules.h"
#include "table/lookup.h"

struct forecast {
	struct sandbox_rules rules;
	struct statx_timestamp started; /* when the sandbox did */
	char *folder;                   /* of the last path, or NULL */
	struct lookup in_folder;
};

/* Whether `path` is an entry of `folder`, which may be NULL. */
bool is_in_folder(const char *path, const char *folder);
/* Asks the daemon for this sandbox's rules. While that is down, those of the start will do. */
int forecast_load(struct forecast *forecast, struct error *error);
/* `type` is that of the file to be made, changed or removed. */
bool forecast_refuses(struct forecast *forecast, const char *path, mode_t type, bool is_removal);
/* The broker's socket, or NULL if it may not be used. The caller frees it. */
char *forecast_broker_socket(const struct forecast *forecast);
void forecast_done(struct forecast *forecast);
