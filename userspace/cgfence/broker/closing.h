/* What the user should know of the broker's changes, which no hook has seen. */
#pragma once

#include "cgfence/broker/session.h"

/* Appends lines that are safe for a terminal. */
void closing_lines(const struct session *session, struct strlist *lines);
