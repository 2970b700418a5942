/* From the kernel's records and counters, and the gateways' reports, to denials and losses. */
#pragma once

#include "cgfenced/core/sandbox.h"

int denials_start(struct daemon *daemon, struct error *error);
/* Takes what is in the ring buffer, and what the gateways have sent, by now. */
void denials_drain(struct daemon *daemon);
/* Merges and rations a gateway's `denial`, as the kernel does its own. */
void denials_take_report(struct sandbox *sandbox, json_t *report);
/* Passes on the sandbox's repeats so far. `final` leaves none uncounted. */
void denials_flush(struct sandbox *sandbox, bool final);
/* Publishes its losses. Unless `final`, that may be put off. */
void denials_log_losses(struct sandbox *sandbox, bool final);
/* Counts as lost what the last daemon had taken and not logged. */
void denials_recall(struct sandbox *sandbox);
