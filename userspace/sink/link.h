/* A connection to a syslog server: UDP, TCP, or TLS that verifies the server. */
#pragma once

#include <openssl/ssl.h>

#include "sink/transport.h"

struct link {
	int fd;
	SSL *tls;
};

#define LINK_INIT                                                                                  \
	{                                                                                          \
		.fd = -1                                                                           \
	}

int link_connect(struct link *link, const json_t *settings, struct error *error);
int link_write(struct link *link, const struct buffer *bytes, struct error *error);
/* Fails if the server has closed or refused the connection. */
int link_check(struct link *link, struct error *error);
/* Ends our side, and waits until the server has read up to there and ended its own. */
int link_finish(struct link *link, struct error *error);
void link_close(struct link *link);
