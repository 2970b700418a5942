/*
 * The web gateway: it takes over connections that a sandbox made to an address it learnt by name,
 * and holds each to the name that the client asks for. It runs on one libevent loop, needs no
 * privilege, and keeps nothing on disk.
 */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

#define AUTHORITY_SEED_BYTES 32

struct event_base;
struct gateway;
struct tenant;

/* All zeroes is no proxy, the system's trust store and the limits of limits.h. */
struct gateway_settings {
	uint8_t proxy_address[16];
	uint16_t proxy_port;
	const char *proxy_login; /* "USER:PASSWORD" */
	const char *ca_file;     /* trusted beside the system's authorities */
	unsigned connections, tenant_connections;
	int greeting_ms; /* to send a ClientHello or a request's head, and to reach a server */
	int silence_ms;  /* with no byte moving either way */
};

/* Ignores SIGPIPE for the process. `base` must use epoll. */
NEVER_NULL struct gateway *gateway_new(struct event_base *base);
/* Copies the settings; on failure the old ones stay. Open connections are left alone. */
int gateway_configure(struct gateway *gateway, const struct gateway_settings *settings,
		      struct error *error);
/* Its tenants must be freed first. */
void gateway_free(struct gateway *gateway);

#define TITLE_OF_CEILING "the ceiling"
#define TITLE_OF_TRIAL "the ceiling on trial"

/* One of the policies that must all consent: the sandbox's own, an ancestor's or the ceiling. */
struct gateway_layer {
	const struct policy *policy; /* `hosts`, `addresses` and `audit` count */
	const char *title;           /* in sentences: "the policy", "the ceiling" */
	bool unlisted_allowed;       /* a ceiling with no allow-list: only its denials count */
};

/* A secret with several hosts comes to one of these for each. */
struct gateway_secret {
	const char *stand_in, *value;
	const struct secret_rule *rule;
	unsigned distance; /* 0 for the sandbox's own, 1 for its parent's and so on */
};

struct gateway_denial {
	const char *op;     /* "connect" or "http" */
	const char *target; /* "NAME:PORT", "ADDRESS:PORT" or "POST https://NAME/PATH" */
	const char *host;   /* or NULL */
	uint16_t port;
	const char *message;               /* a whole sentence, safe on a terminal */
	const struct gateway_layer *layer; /* that refused, or NULL if the gateway itself did */
	const struct rule_source *rule;    /* that denies or falls short, or NULL */
	bool audited;                      /* reported, and let through */
	bool grantable;                    /* allowing host:port in `layer` would lift it */
};

enum gateway_route {
	GATEWAY_UNRESOLVED, /* the sandbox was not given this address for this name */
	GATEWAY_DIRECT,
	GATEWAY_PRIVATE, /* direct too, but only rules with `private` count */
	GATEWAY_PROXY,
};

/* Names are in lower case with no final dot. No hook may free the tenant or change its layers. */
struct tenant_hooks {
	enum gateway_route (*route)(void *context, const char *name, const uint8_t address[16],
				    uint16_t port);
	/* The name for which the address was last given out, or NULL. SSH on port 443 needs it. */
	const char *(*name_at)(void *context, const uint8_t address[16], uint16_t port);
	/* `peer` is what tenant_serve() was given. */
	void (*denied)(void *context, uint64_t peer, const struct gateway_denial *denial);
	/* Optional: fills in addresses given out for the name, and returns how many. */
	size_t (*addresses_of)(void *context, const char *name, uint8_t (*ret)[16], size_t most);
};

/*
 * One sandbox. It refuses everything until it has layers. The key of its certificate authority
 * follows from `seed`, so a tenant made again after a restart is still trusted. Keep it secret.
 */
NEVER_NULL struct tenant *tenant_new(struct gateway *gateway, const struct tenant_hooks *hooks,
				     void *context, const uint8_t seed[AUTHORITY_SEED_BYTES]);
/* Closes its connections. */
void tenant_free(struct tenant *tenant);
/* Copies the array. What it points to is borrowed until the next call, and may change in place. */
void tenant_set_layers(struct tenant *tenant, const struct gateway_layer *layers, size_t count);
/* Copies everything. -EINVAL if a value or a stand-in is empty or holds a control character. */
int tenant_set_secrets(struct tenant *tenant, const struct gateway_secret *secrets, size_t count);
/* The authority's certificate as PEM, for the caller to free. NULL if OpenSSL fails. */
char *tenant_certificate(struct tenant *tenant);
/* The same without a tenant. It needs no library but libcrypto. */
char *authority_certificate(const uint8_t seed[AUTHORITY_SEED_BYTES]);
/* Takes over `fd`, whose client aimed at address:port. IPv4 is ::ffff:a.b.c.d. */
void tenant_serve(struct tenant *tenant, int fd, const uint8_t address[16], uint16_t port,
		  uint64_t peer);
size_t tenant_connection_count(const struct tenant *tenant);
