/* How the programs that cgfenced starts give up root. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

/* Both also drop every capability, and end the process when its parent ends. */
int become_service(struct error *error);
/* With the user's groups. */
int become_user(uid_t uid, struct error *error);
