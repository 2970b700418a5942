/* Lets root do, with a user's rights alone, work that the user's word or files can steer. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"

/* Adds its results to the object `answer`. */
typedef int user_work(const void *input, json_t *answer, struct error *error);

/* Calls `work` directly if `uid` is ours; otherwise in a child, whose answer is only data. */
int as_user(uid_t uid, user_work *work, const void *input, json_t **ret, struct error *error);
