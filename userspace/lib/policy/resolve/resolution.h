/* Follows a path's symlinks as the kernel would, and remembers each one on the way. */
#pragma once

#include <sys/types.h>

#include "base/strlist.h"
#include "base/strmap.h"

struct crossing {
	char *link;  /* where the symlink really lies */
	char *alias; /* `link` and the rest of the path; NULL if that rest holds a ".." */
	uid_t owner;
};

struct resolution {
	char *target; /* need not exist; NULL if the links loop */
	ARRAY(struct crossing) links;
};

/* What is known of each path so far, since rules share most of their folders. */
struct resolution_cache {
	struct strmap seen;
	struct strlist answers;
	/* Looks only into folders that nobody but root can change; the rest is taken as written. */
	bool only_roots;
};

#define AUTO_RESOLUTION AUTO(resolution_done)
#define AUTO_RESOLUTION_CACHE AUTO(resolution_cache_done)

/* `path` is absolute. /proc/self and the links of processes are left as they are. */
void resolution_follow(struct resolution_cache *cache, const char *path, struct resolution *ret);
/* Only the target, or the tidied path if there is none. The caller frees it. */
NEVER_NULL char *resolution_target(struct resolution_cache *cache, const char *path);
/* Whether anything has this name. A link there is not followed. */
bool resolution_exists(struct resolution_cache *cache, const char *path);
void resolution_done(struct resolution *route);
void resolution_cache_done(struct resolution_cache *cache);
