/* What layers of policy say to a name or a request. It needs no library and no connection. */
#pragma once

#include "decide/url_path.h"
#include "gateway/gateway.h"

struct inquiry {
	const struct gateway_layer *layers;
	size_t layer_count;
	const char *name;       /* or NULL */
	const uint8_t *address; /* or NULL */
	uint16_t port;
	bool resolved; /* the sandbox was given that address for that name */
	bool is_private;
};

struct web_request {
	const char *method;
	const char *url; /* without its query, which may hold a credential */
	const struct url_path *path;
	const char *override;       /* a header that asks for another method or path, or NULL */
	const struct strlist *refs; /* that it pushes, or NULL */
};

/* What the layers need to see before they can answer for a name. */
struct scrutiny {
	bool refused; /* nothing: the name is refused outright */
	bool requests, paths, pushes;
};

struct objection {
	char *why; /* the caller's: "the policy allows only ...". NULL if there is no objection */
	const struct gateway_layer *layer;
	const struct rule_source *rule; /* that denies, comes nearest or allows; or NULL */
	const char *culprit;            /* one of the request's refs, or NULL */
	bool grantable;
};

struct scrutiny ruling_scrutiny(const struct inquiry *inquiry);
/* The first among the layers that audit, or among those that do not. `request` may be NULL. */
struct objection ruling_objection(const struct inquiry *inquiry, const struct web_request *request,
				  bool auditing);
/* For a request with no body. An enforcing layer's objection comes before an auditing one's. */
struct objection ruling_explain(const struct gateway_layer *layers, size_t count,
				const char *method, const char *name, uint16_t port,
				const char *raw_path);
