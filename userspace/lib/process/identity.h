/* How the programs that cgfenced starts give up root. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Each also drops every capability, and ends the process when its parent ends. */
int become_service(struct error *error);
/* An account apart, so that what breaks into the gateway can neither read nor stop a sink. */
int become_monitor(struct error *error);
/* An id that no account has. */
int become_nobody(struct error *error);
/* With the user's groups. */
int become_user(uid_t uid, struct error *error);
