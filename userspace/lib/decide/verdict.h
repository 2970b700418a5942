/* What all the policies over a sandbox say of one name. */
#pragma once

#include "cgfence/listeners.h"
#include "gateway/gateway.h"
#include "rules/hosts.h"

/* The sandbox's own comes first. */
struct name_layers {
	struct gateway_layer *items;
	size_t count, capacity;
};

struct name_match {
	const struct gateway_layer *layer;
	const struct host_rule *rule;
};

/* The rules in force that match a name. It borrows the name and the layers. */
struct name_rules {
	const struct name_layers *layers;
	const char *name;
	ARRAY(struct name_match) matches;
};

enum name_fault {
	NAME_FINE,
	NAME_UNLISTED,
	NAME_DENIED,
	NAME_PRIVATE,
	NAME_TOO_INTRICATE,
};

/* With a fault and yet `allowed`, the layer that objects is in audit mode. */
struct name_verdict {
	bool allowed;
	enum name_fault fault;
	const struct gateway_layer *layer;
	const struct host_rule *rule; /* or NULL */
};

struct gateway_layer layer_of_ceiling(const struct policy *ceiling);

#define AUTO_NAME_RULES AUTO(name_rules_done)

struct name_rules name_rules_find(const struct name_layers *layers, const char *name);
void name_rules_done(struct name_rules *rules);
/* Port 0 asks whether any port is open. `is_private` is about the name's address. */
struct name_verdict name_judge(const struct name_rules *rules, uint16_t port, bool is_private);
/* A clause: "no rule allows it". The caller frees it. */
NEVER_NULL char *name_verdict_why(const struct name_verdict *verdict);

struct opening {
	uint64_t deadline;
	bool is_private;
	bool web_only;
};

/* Adds the ports that the name opens on one address. -E2BIG if they do not all fit. */
int name_open_ports(const struct name_rules *rules, struct opening opening, struct resolved *into);
