/* The first phases of a connection: which protocol it speaks, and for which name. */
#pragma once

#include "gateway/proxy/connection.h"

void sniff_begin(struct connection *connection);
