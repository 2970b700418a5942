/* What layers of policy say to a name or a request. It needs no library and no connection. */
#pragma once

#include "decide/hosts.h"
#include "decide/url_path.h"

struct host_query {
	const struct host_layers *layers;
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
	const struct strlist *mutations; /* NULL unless it was read as GraphQL */
};

/* What the layers need to see before they can answer for a name. */
struct inspection {
	bool refused; /* nothing: the name is refused outright */
	bool requests, paths, pushes, mutations;
};

struct request_decision {
	char *why; /* the caller's: "the policy allows only ...". NULL if it is allowed */
	const struct host_layer *layer;
	const struct rule_source *rule; /* that denies, comes nearest or allows; or NULL */
	const char *culprit;            /* one of the request's refs, or NULL */
	bool denies;                    /* `rule` is one of `network.deny` */
	bool grantable;
};

struct inspection request_inspection(const struct host_query *query);
/* The first refusal among the layers that audit, or among those that do not. `request` may be NULL.
 */
struct request_decision request_evaluate(const struct host_query *query,
					 const struct web_request *request, bool auditing);
/* For a request with no body. An enforcing layer's refusal comes before an auditing one's. */
struct request_decision request_explain(const struct host_layers *layers, const char *method,
					const char *name, uint16_t port, const char *raw_path);
