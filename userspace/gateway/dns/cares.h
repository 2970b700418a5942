/* The calls to c-ares that differ between its releases: 1.28 replaced the functions that ask. */
#pragma once

#include <ares.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of the caller's own record of a query. */
struct cares_query {
	/* Called exactly once. `reply` is a DNS message if `status` is ARES_SUCCESS. */
	void (*done)(struct cares_query *query, int status, const uint8_t *reply, size_t length);
};

/* Reads resolv.conf. An impatient channel gives up on a server after about a second. */
int cares_open(bool impatient, ares_sock_state_cb on_socket_state, void *context,
	       ares_channel *ret);
void cares_query(ares_channel channel, const char *name, int type, struct cares_query *query);
/* The same, but also under the search domains. */
void cares_search(ares_channel channel, const char *name, int type, struct cares_query *query);
