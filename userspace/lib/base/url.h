/* SCHEME://[LOGIN@]HOST[:PORT][PATH], taken apart but neither decoded nor checked. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct url {
	char *scheme;
	bool has_login;
	char *place;      /* the host and the port as written */
	char *host;       /* without brackets */
	char *port;       /* or NULL */
	const char *path; /* in the text, with any query */
};

#define AUTO_URL AUTO(url_done)

/* False for NULL too. `ret` starts as all zeroes, and needs url_done() either way. */
bool url_split(const char *text, struct url *ret);
void url_done(struct url *url);
