/* Lets a new web connection in, if the quotas have room for it. */
#pragma once

#include "gateway/sandbox.h"

/* Takes over `fd`. */
void connection_accept(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst);
