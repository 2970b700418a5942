/* The files in which OpenSSH keeps which key is which host's. */
#pragma once

#include "base/strlist.h"
#include "signer/host_key.h"

enum known_kind {
	KNOWN_KEY,
	KNOWN_AUTHORITY,
	KNOWN_REVOKED,
};

struct known_host {
	enum known_kind kind;
	char *hosts; /* patterns, or one hashed name */
	struct buffer key;
};

struct known_hosts {
	struct known_host *items;
	size_t count, capacity;
};

#define AUTO_KNOWN_HOSTS AUTO(known_hosts_done)

/* Appends its entries. As in ssh, a line that is none is passed over. */
void known_hosts_parse(const struct buffer *text, struct known_hosts *into);
void known_hosts_done(struct known_hosts *known);

/* Whether the key or its authority is revoked, for any host. */
bool known_hosts_revoke(const struct known_hosts *known, const struct host_key *key);
/* Whether ssh would take the key for this host's. `alias` is its HostKeyAlias, or NULL. */
bool known_hosts_prove(const struct known_hosts *known, const struct host_key *key,
		       const char *host, uint16_t port, const char *alias);
/* Appends what the key's entries and its certificate spell out: HOST or [HOST]:PORT. */
void known_hosts_suggest(const struct known_hosts *known, const struct host_key *key,
			 struct strlist *ret);
