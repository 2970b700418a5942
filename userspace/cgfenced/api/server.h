/* The two listening sockets, and whose turn it is. */
#pragma once

#include "cgfenced/core/daemon.h"

int server_start(struct daemon *daemon, struct error *error);
/* Gives each deferred request another turn. */
void server_advance(struct daemon *daemon);
/* Takes no more callers. */
void server_stop(struct daemon *daemon);
