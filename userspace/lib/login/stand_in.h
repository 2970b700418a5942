/* Stand-ins for an agent's keys and tokens. */
#pragma once

#include "base/json.h"
#include "base/memory.h"

#define STAND_IN_PREFIX "cgfence_"
#define REFRESH_STAND_IN_PREFIX STAND_IN_PREFIX "refresh_"
#define SHORTEST_STAND_IN 20

/*
 * The same at every start, since agents remember which key was approved. Of a JWT it replaces only
 * the signature, since they read the claims.
 */
NEVER_NULL char *stand_in_of(const char *value, const char *prefix);
/* Replaces that member, if it is a text. */
void stand_in_put(json_t *object, const char *key, const char *prefix);
/* One member of `secrets` in a request to start. */
json_t *stand_in_pair(const char *value);
/* Puts `with` in place of every `what`. Says whether there was one. */
bool stand_in_swap(char **text, const char *what, const char *with);
