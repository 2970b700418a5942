/* What all the policies over a sandbox say of one name. */
#pragma once

#include "cgfence/listeners.h"
#include "rules/hosts.h"

/* Deciding is quadratic in the matches. A name with more is refused. */
#define HOST_MATCHES_MAX 256

enum layer_kind {
	LAYER_OWN,
	LAYER_PARENT,
	LAYER_CEILING,
	LAYER_TRIAL,
};

/* One of the policies that must all allow a name. */
struct host_layer {
	const struct policy *policy;
	enum layer_kind kind;
};

/* The sandbox's own comes first. */
struct host_layers {
	struct host_layer *items;
	size_t count, capacity;
};

struct host_match {
	const struct host_layer *layer;
	const struct host_rule *rule;
};

/* The rules in force that match a name. It borrows the name and the layers. */
struct host_matches {
	const struct host_layers *layers;
	const char *name;
	struct host_match *items;
	size_t count, capacity;
};

enum host_fault {
	HOST_FINE,
	HOST_UNLISTED,
	HOST_DENIED,
	HOST_PRIVATE,
	HOST_TOO_INTRICATE,
};

/* With a fault and yet `allowed`, the layer that objects is in audit mode. */
struct host_decision {
	bool allowed;
	enum host_fault fault;
	const struct host_layer *layer;
	const struct host_rule *rule; /* or NULL */
};

struct host_layer layer_of_ceiling(const struct policy *ceiling);

#define AUTO_HOST_MATCHES AUTO(host_matches_done)

struct host_matches host_matches_find(const struct host_layers *layers, const char *name);
void host_matches_done(struct host_matches *matches);
/* Port 0 asks whether any port is open. `is_private` is about the name's address. */
struct host_decision host_decide(const struct host_matches *matches, uint16_t port,
				 bool is_private);
/* One layer's part in that, for one port. It leaves `allowed` false. */
struct host_decision host_decide_in(const struct host_matches *matches,
				    const struct host_layer *layer, uint32_t port, bool is_private);
/* The rule that decides in one policy alone, or NULL. */
const struct host_rule *find_host_rule(const struct policy *policy, const char *name,
				       uint16_t port);

struct opening {
	uint64_t deadline;
	bool is_private;
	bool web_only;
};

/* Adds the ports that the name opens on one address. -E2BIG if they do not all fit. */
int host_open_ports(const struct host_matches *matches, struct opening opening,
		    struct resolved *into);

static inline bool layer_is_ceiling(enum layer_kind kind)
{
	return kind == LAYER_CEILING || kind == LAYER_TRIAL;
}

/* A ceiling with no allow-list: only its denials count. */
static inline bool layer_allows_unlisted(const struct host_layer *layer)
{
	return layer->policy->unlisted & UNLISTED_HOSTS;
}
