/* The last good bundle on disk: state.json, and its policies as files. Everyone may read it. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* -ENOENT if there is none. */
int bundle_load(const char *folder, json_t **ret, struct error *error);
/* After a crash or a power cut, the folder holds the old bundle or the new one, whole. */
int bundle_store(const char *folder, const json_t *bundle, struct error *error);
void bundle_remove(const char *folder);
