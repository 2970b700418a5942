/* The last phase of a visit whose bytes need no more judging. */
#pragma once

#include "gateway/proxy/visit.h"

/* With a mask, which it takes over, what the server sends must be WebSocket frames. */
bool tunnel_begin(struct visit *visit, struct mask *mask);
