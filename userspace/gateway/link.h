/* The socket to the daemon, on which the gateway never waits. protocol.h has the messages. */
#pragma once

#include "gateway/sandbox.h"

/* Handles the daemon's messages until the socket closes, and then drains the gateway. */
void link_open(struct gateway *gateway, int fd);
/* Takes `request` over. False if too much is queued already. */
bool link_ask_for_lease(struct sandbox *sandbox, const struct orig_dst *orig_dst, json_t *request);
/* Takes `facts` over. If too much is queued already, the denial is only counted. */
void link_report_denial(struct sandbox *sandbox, const struct orig_dst *orig_dst, bool audited,
			json_t *facts);
/* Takes `facts` over, and drops them if too much is queued already. */
void link_report_unreachable(struct sandbox *sandbox, const struct orig_dst *orig_dst,
			     json_t *facts);
