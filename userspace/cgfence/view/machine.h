/* What the replies to `status` and `reload` say of the machine's own policy. */
#pragma once

#include "base/json.h"

/* A line for each of the ceilings, the bundle and `require`, where there is one. */
void machine_print(const json_t *reply);
/* Appends what is wrong with them. */
void machine_problems(const json_t *reply, struct strlist *ret);
