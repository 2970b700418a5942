/* Mounts as JSON, for the daemon's records and its helpers. */
#pragma once

#include "base/json.h"
#include "base/mounts.h"

json_t *mounts_to_json(const struct mounts *mounts);
/* Appends those that are well formed. */
void mounts_from_json(const json_t *list, struct mounts *ret);
