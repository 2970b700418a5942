/* A sandbox's secrets, and their way into its requests. */
#pragma once

#include "gateway/gateway.h"
#include "gateway/http/mask.h"
#include "gateway/http/message.h"

struct kept_secret {
	char *stand_in, *value;
	struct secret_rule rule;
	unsigned distance;
};

/* In the order of masking: a nested sandbox chooses its own values, so they come last. */
struct vault {
	ARRAY(struct kept_secret) secrets;
};

/* On failure the old secrets stay. */
int vault_fill(struct vault *vault, const struct gateway_secret *secrets, size_t count);
bool vault_covers(const struct vault *vault, const char *name, uint16_t port);
/*
 * Puts this host's secrets in place of their stand-ins, and says whether there was one. `mask`
 * learns them either way.
 */
bool vault_reveal(const struct vault *vault, const char *name, uint16_t port,
		  struct http_message *request, struct mask *mask);
void vault_done(struct vault *vault);
