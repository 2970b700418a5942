/* Which mutations a GraphQL request makes. Whatever a server might read otherwise is unreadable. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* `body` is the request's JSON. Returns false if it cannot be read for certain. */
bool graphql_find_mutations(const struct buffer *body, struct strlist *ret);
