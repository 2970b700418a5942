/* The one request to the provider's token endpoint. */
#pragma once

#include "base/buffer.h"
#include "keeper/store.h"

/* Returns the HTTP status. `lock` is kept alive meanwhile. */
int provider_ask(const struct login_kind *kind, const json_t *request, struct lock *lock,
		 struct buffer *ret_body, struct error *error);
