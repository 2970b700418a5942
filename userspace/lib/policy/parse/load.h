/* Finds and reads the policies that were asked for, and all that they extend. */
#pragma once

#include <sys/stat.h>

#include "cgfence/limits.h"
#include "policy/parse/parse.h"
#include "policy/resolve/resolve.h"

#define USER_CONFIG_DIR "/.config/cgfence"
#define USER_POLICY_DIR USER_CONFIG_DIR "/policies"

struct loaded_file {
	char *path;
	char *name; /* that it was found by, or NULL */
	struct buffer bytes;
	struct stat status;
	struct policy_file content; /* its mode is the inherited one, unless it states its own */
	uint64_t inherits;          /* a bit for each file that it extends, however indirectly */
	bool complete;
};

struct policy_set {
	struct loaded_file files[LIMIT_POLICY_FILES];
	size_t count;
	ARRAY(struct loaded_file *) parents_first;
	char *name;
	enum policy_mode mode;
	enum home_kind home;
	char *trust_record; /* its path, if the workspace's policy was loaded on trust */
	bool trust_lapsed;
	char *program, *shipped; /* this program and its policies' folder, or NULL */
};

#define AUTO_POLICY_SET AUTO(policy_set_done)
#define FOR_EACH_FILE(file, set)                                                                   \
	for (__auto_type file = (set)->files; file < (set)->files + (set)->count; file++)

/* `set` needs policy_set_done() after a failure too. */
int policy_set_load(struct policy_set *set, const struct policy_spec *spec, struct strlist *notes,
		    struct error *error);
/* Marks the entries that the files' and the request's `without` name. */
int policy_set_drop(struct policy_set *set, const struct policy_spec *spec, struct error *error);
bool policy_name_exists(const char *home, const char *name);
/* A file that comes with cgfence: PREFIX/`installed`, or else `in_checkout` in the source tree. */
char *own_file(const char *installed, const char *in_checkout);
/* The same for one of the programs in libexec. */
char *own_program(const char *name);
void policy_set_done(struct policy_set *set);

static inline bool file_extends(const struct policy_set *set, const struct loaded_file *file,
				const struct loaded_file *ancestor)
{
	return file->inherits >> (ancestor - set->files) & 1;
}
