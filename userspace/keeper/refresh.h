/* Answers an agent's request to refresh its login, with stand-ins. */
#pragma once

#include "keeper/store.h"

/* Returns {status, body, and access if the gateway has a new token to learn}. */
json_t *refresh_answer(const struct store *store, const json_t *question);
