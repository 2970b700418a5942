/* A sandbox's secrets, and their way into its requests. */
#pragma once

#include "gateway/http/mask.h"
#include "http/message.h"
#include "rules/policy.h"

/* A secret with several hosts comes to one of these for each. */
struct gateway_secret {
	const char *placeholder, *value;
	const struct secret_rule *rule;
	unsigned distance; /* 0 for the sandbox's own, 1 for its parent's and so on */
};

struct kept_secret {
	char *placeholder, *value;
	struct secret_rule rule;
	unsigned distance;
};

/* In the order of masking: a nested sandbox chooses its own values, so they come last. */
struct secrets {
	struct kept_secret *items;
	size_t count, capacity;
};

/* Copies them. -EINVAL, and no change, if a text is empty or holds a control character. */
int secrets_fill(struct secrets *secrets, const struct gateway_secret *given, size_t count);
bool secrets_covers(const struct secrets *secrets, const char *name, uint16_t port);
/*
 * Puts this host's secrets in place of their placeholders, and says whether there was one. `mask`
 * learns them either way.
 */
bool secrets_reveal(const struct secrets *secrets, const char *name, uint16_t port,
		    struct http_message *request, struct mask *mask);
void secrets_done(struct secrets *secrets);
