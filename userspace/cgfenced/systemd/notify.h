/* Running as a service of systemd's. Without systemd none of this does anything. */
#pragma once

#include "cgfenced/core/daemon.h"

/* Rules are translated through the daemon's own mounts, so those have to be the host's. */
int service_check_mounts(struct error *error);
/* Reports that the daemon serves, and from then on that its loop still turns. */
int service_announce(struct error *error);
