/* Follows a path's symlinks as the kernel would, and remembers each one on the way. */
#pragma once

#include <sys/types.h>

#include "policy/strmap.h"
#include "util/strlist.h"

struct crossing {
	char *link;  /* where the symlink really lies */
	char *alias; /* `link` and the rest of the path; NULL if that rest holds a ".." */
	uid_t owner;
};

struct route {
	char *target; /* need not exist; NULL if the links loop */
	ARRAY(struct crossing) links;
};

/* What is known of each path so far, since rules share most of their folders. */
struct route_cache {
	struct strmap seen;
	struct strlist answers;
	/* Looks only into folders that nobody but root can change; the rest is taken as written. */
	bool only_roots;
};

#define AUTO_ROUTE AUTO(route_done)
#define AUTO_ROUTE_CACHE AUTO(route_cache_done)

/* `path` is absolute. /proc/self and the links of processes are left as they are. */
void route_follow(struct route_cache *cache, const char *path, struct route *ret);
/* Only the target, or the tidied path if there is none. The caller frees it. */
NEVER_NULL char *route_target(struct route_cache *cache, const char *path);
/* Whether anything has this name. A link there is not followed. */
bool route_exists(struct route_cache *cache, const char *path);
void route_done(struct route *route);
void route_cache_done(struct route_cache *cache);
