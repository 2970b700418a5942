/* Joins the daemon to the monitor. */
#pragma once

#include "cgfenced/core/daemon.h"

/* Opens the log too, so that no event comes before a new sink's first. */
int monitoring_start(struct daemon *daemon, struct error *error);
