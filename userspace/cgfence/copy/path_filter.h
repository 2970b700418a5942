/* What a policy says of the real folder's files, by the kernel's own matcher. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/mounts.h"
#include "base/u32_array.h"
#include "rules/policy.h"

struct path_filter {
	struct mounts mounts;
	ARRAY(struct u32_array) tables;
};

#define AUTO_PATH_FILTER AUTO(path_filter_done)

/* With several policies, each has to agree. */
int path_filter_add(struct path_filter *filter, const struct policy *policy, struct error *error);
void path_filter_done(struct path_filter *filter);

/* Paths are absolute, and `mode` gives the type of what lies there. */
bool path_filter_lets_read(const struct path_filter *filter, const char *path, mode_t mode);
bool path_filter_lets_write(const struct path_filter *filter, const char *path, mode_t mode);
/* Whether nothing beneath this unreadable folder can be read either. */
bool path_filter_closes(const struct path_filter *filter, const char *folder);
/* Whether the path is protected, denied or hidden. */
bool path_filter_restricts(const struct path_filter *filter, const char *path, mode_t mode);

/* The stored form of a policy's restrictions on files. */
json_t *restrictions_to_json(const struct policy *policy);
int restrictions_from_json(const json_t *json, struct policy *into);
