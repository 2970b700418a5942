/* The two listening sockets. */
#pragma once

#include "cgfenced/core/daemon.h"

int server_start(struct daemon *daemon, struct error *error);
void server_stop(struct daemon *daemon);
