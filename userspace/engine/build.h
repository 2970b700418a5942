/* Builds with the classic builder, each of whose steps is a container. */
#pragma once

#include "engine/session.h"

/* Those that have the engine make each step where it is held, and remove it afterwards. */
void build_add_parameters(const struct filter *filter, struct query *query);
