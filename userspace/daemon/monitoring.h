/* Joins the daemon to userspace/monitor. */
#pragma once

#include "daemon/daemon.h"

/* Opens the log too, so that no event comes before a new sink's first. */
int monitoring_start(struct daemon *daemon, struct error *error);
