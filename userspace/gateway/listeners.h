/* A sandbox's loopback sockets, to which the kernel redirects its DNS and web traffic. */
#pragma once

#include "gateway/sandbox.h"

/* Takes over `fd`. A listener that the sandbox has already is kept. */
void listeners_add(struct sandbox *sandbox, enum listener listener, int fd);
/* Reads datagrams only while the sandboxes that share this quota have room for more lookups. */
void listeners_pace(const struct quota *quota);
/* Counts a refused name. After too many, no datagram is read for a moment. */
void listeners_charge_refusal(struct quota *quota);
/* Also ends the sandbox's DNS streams and lookups. */
void listeners_close(struct sandbox *sandbox);
