/*
 * An agent's request to refresh its login holds only a stand-in. It goes to the login's keeper,
 * which has the real token, and not to the server.
 */
#pragma once

#include <stdbool.h>

struct connection;
struct secret_rule;

/* Such a secret says where the keeper is, and never goes into a request. */
bool refresh_is_its_secret(const struct secret_rule *rule);
/* Whether the request's body has to be read to tell. */
bool refresh_may_be_asked(const struct connection *connection);
bool refresh_is_asked(const struct connection *connection);
/* For a phase to return. */
bool refresh_begin(struct connection *connection);
