/* The requests that the filter knows. It refuses any other. */
#pragma once

#include "engine/handlers.h"

/* Fills in the session's version, path, subject and query from its request. */
int engine_route_find(struct session *session, handler **ret);
