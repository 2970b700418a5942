/* From the kernel's records and counters to `denial` and `lost` events. */
#pragma once

#include "cgfenced/core/sandbox.h"

int denials_start(struct daemon *daemon, struct error *error);
/* Publishes what is in the ring buffer by now. */
void denials_drain(struct daemon *daemon);
/* Publishes the sandbox's repeats and losses so far. `final` leaves nothing uncounted. */
void denials_flush(struct sandbox *sandbox, bool final);
void denials_flush_soon(struct daemon *daemon);
void denials_stop(struct daemon *daemon);
