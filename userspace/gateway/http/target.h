/* What a request is for: its host, its path and its query. */
#pragma once

#include <stdint.h>

#include "decide/url_path.h"
#include "http/message.h"

struct target {
	char *host;      /* NULL if there is none, or only an address */
	char *authority; /* as given, or NULL */
	uint16_t port;   /* or 0 */
	char *raw_path;
	char *query; /* "" or "?..." */
	struct url_path path;
};

/* In lower case with no final dot, for the caller to free. NULL if it is not a host name. */
char *host_normalise(const char *bytes, size_t length);
/* Returns NULL, or what is wrong. Either way the target needs target_done(). */
const char *target_read(struct target *target, const struct http_message *request, bool secure);
void target_done(struct target *target);
