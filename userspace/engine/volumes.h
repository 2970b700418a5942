/* Named volumes last, and belong to the project whose sandbox made them. */
#pragma once

#include "engine/session.h"

/* Makes it if it is missing. */
int volume_claim(struct session *session, const char *name);
