/* The insides of what gateway.h declares. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "authority/authority.h"
#include "gateway/proxy/vault.h"

#define SPARE_PIPES 4

struct gateway {
	struct event_base *base;
	struct gateway_settings settings; /* without its texts, and with no limit left at zero */
	char *proxy_credential;           /* in base64, or NULL */
	SSL_CTX *hello, *serving, *verifying; /* each made when first needed */
	size_t visit_count;
	int spare_pipes[SPARE_PIPES][2];
	size_t spare_pipe_count;
};

struct tenant {
	struct gateway *gateway;
	struct tenant_hooks hooks;
	void *context;
	ARRAY(struct gateway_layer) layers;
	struct vault vault;
	struct authority authority;
	LIST_HEAD(, visit) visits;
	size_t visit_count, held_pushes;
};
