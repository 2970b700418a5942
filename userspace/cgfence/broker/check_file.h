/* A protected file may take any content that the user already had at that path. */
#pragma once

#include "cgfence/broker/session.h"

struct verdict check_file(struct session *session, const struct proposal *proposal);
/* For a change that has passed: what it replaces was the user's, and may come back. */
void remember_replaced(struct session *session, const struct proposal *proposal);
