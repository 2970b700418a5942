/* Keeps cgfence-accounts running, on a machine that has systemd's user database. */
#pragma once

#include "cgfenced/core/daemon.h"

/* Does nothing if it runs already. A failure becomes a `health` event. */
void userdb_start(struct daemon *daemon);
void userdb_stop(void);
