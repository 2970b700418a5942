/* The state of cgfence-gateway, which resolves names and takes web connections for every sandbox.
 */
#pragma once

#include <sys/queue.h>

#include "cgfence/maps.h"
#include "decide/leases.h"
#include "decide/verdict.h"
#include "gateway/dns/upstream.h"
#include "process/message.h"

/* The daemon's word is heard before any query that follows it. */
enum urgency {
	URGENCY_DAEMON,
	URGENCY_SANDBOX,
	URGENCY_COUNT,
};

struct lookup;
struct stream;

struct service {
	struct event_base *base;
	struct upstream upstream;
	struct gateway *gateway;
	int orig_dsts;
	json_t *settings;
	struct strlist no_proxy;
	bool proxy_is_known; /* its address, that is */
	struct event *proxy_timer;
	uint64_t tickets;
	struct customer *customers[SLOT_COUNT];
};

#define RECENT_REFUSALS 4

/* A sandbox. */
struct customer {
	struct service *service;
	uint32_t handle;
	struct event *listeners[LISTENER_COUNT];
	const struct leases *leases; /* or NULL */
	json_t *description;
	ARRAY(struct policy) policies;
	struct name_layers layers;
	struct tenant *tenant; /* made on first use */

	LIST_HEAD(, lookup) lookups;
	LIST_HEAD(, stream) streams;
	size_t lookup_count, stream_count;
	char *refused[RECENT_REFUSALS];
	unsigned int refusals;
};

/* Where a reply goes: to a stream, or else through a UDP listener. */
struct caller {
	struct orig_dst orig_dst;
	struct stream *stream;
	enum listener listener;
	struct sockaddr_storage address;
	socklen_t address_length;
};

/* customer.c */
int customer_update(struct service *service, uint32_t handle, struct message *message);
void customer_free(struct customer **customer);
/* Takes `report` over, and waits until the daemon has room for it. */
void customer_report(const struct customer *customer, const struct orig_dst *orig_dst,
		     json_t *report);
/* Reads datagrams only while there is room for more lookups. */
void customer_pace(struct customer *customer);

/* lookup.c */
/* False if no reply will come. */
bool lookup_start(struct customer *customer, const struct caller *caller, const uint8_t *bytes,
		  size_t length);
void lookup_leased(struct customer *customer, const json_t *reply);
/* Those of one stream, or with NULL all of them. */
void lookups_abandon(struct customer *customer, const struct stream *stream);

/* stream.c: DNS over TCP. */
void stream_open(struct customer *customer, int fd, const struct orig_dst *orig_dst);
void stream_reply(struct stream *stream, const struct buffer *reply);
void streams_close(struct customer *customer);

/* web.c */
int web_configure(struct service *service, json_t *settings, struct error *error);
bool web_is_proxied(const struct service *service, const char *name);
void web_update(struct customer *customer);
void web_serve(struct customer *customer, int fd, const struct orig_dst *orig_dst,
	       const struct orig_dst_key *key);
/* The kernel's note of what came to a listener. False if there is none. */
bool orig_dst_find(const struct service *service, const struct orig_dst_key *key,
		   struct orig_dst *ret);
