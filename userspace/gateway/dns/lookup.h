/*
 * One query: judged, sent upstream only if allowed, and answered only once the daemon has put its
 * addresses in the kernel.
 */
#pragma once

#include "gateway/sandbox.h"

/* Where a reply goes: to a stream, or else through a UDP listener. */
struct dns_client {
	struct orig_dst orig_dst;
	struct stream *stream;
	enum listener listener;
	struct sockaddr_storage address;
	socklen_t address_length;
};

/* False if no reply will come. */
bool lookup_start(struct sandbox *sandbox, const struct dns_client *client, const uint8_t *bytes,
		  size_t length);
void lookup_leased(struct sandbox *sandbox, const json_t *reply);
/* Those of one stream, or with NULL all of them. */
void lookups_abandon(struct sandbox *sandbox, const struct stream *stream);
