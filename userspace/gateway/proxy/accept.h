/* Lets a new web connection in, if the quotas have room for it. */
#pragma once

#include "gateway/sandbox.h"

/* The limit that one more connection or stream would pass, for the caller to free, or NULL. */
char *limit_met(const struct quota *quota, enum quota_kind kind);
/* Takes over `fd`. */
void connection_accept(struct sandbox *sandbox, int fd, const struct orig_dst *orig_dst);
