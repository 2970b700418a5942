/* The names by which a sandbox's containers find each other. Its gateway reads them from a file. */
#pragma once

#include "engine/session.h"

/* Replaces those that this process gave before. NULL only removes them. */
void names_publish(const struct filter *filter, const json_t *container);
