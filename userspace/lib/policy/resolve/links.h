/* Whether the user evidently meant the symlinks on the way to something that a rule allows. */
#pragma once

#include "policy/resolve/resolution.h"

struct policy_resolver;

/* How the path that holds the links was chosen. */
enum link_use {
	LINKS_NAMED,   /* a rule or a flag names this very place */
	LINKS_NEARBY,  /* it depends on the workspace, so whatever lies there decides */
	LINKS_PROGRAM, /* PATH leads there */
	LINKS_ENTERED, /* the shell went there with `cd` */
};

enum link_doubt {
	DOUBT_NONE,
	DOUBT_SANDBOX,
	DOUBT_FOREIGN,
	DOUBT_SHARED,
	DOUBT_CHECKOUT,
	DOUBT_NEARBY,
	DOUBT_HOME,
};

struct link_verdict {
	enum link_doubt doubt;
	const char *link; /* the first that is not followed; the route owns it */
};

struct link_verdict links_judge(struct policy_resolver *resolver, const struct resolution *route,
				enum link_use use);
/* Whether this sandbox, or an earlier one, could write there. */
bool links_was_writable(struct policy_resolver *resolver, const char *path);
/* Such as "the symlink /a/b lies in a checkout". The caller frees it. */
NEVER_NULL char *link_verdict_text(struct link_verdict verdict);
/* The top of the innermost checkout that holds `path`, short of the home; or NULL. */
char *checkout_around(struct resolution_cache *cache, const char *path, const char *home);
