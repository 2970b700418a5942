/* The `filesystem` table of one of Codex's permission profiles. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"
#include "cgfence/limits.h"

/* The most specific path wins there, but for a denial with a wildcard, which beats all. */
static void add_access(struct import *import, const char *start, const char *glob,
		       const char *source, const char *access)
{
	const bool denies = text_equal(access, "deny") || text_equal(access, "none");
	const bool reads = text_equal(access, "read");
	AUTO_TRANSLATION struct translation shape = { 0 };

	if (!denies && !reads && !text_equal(access, "write")) {
		import_lose(import, source, "its access is not read, write or deny");
		return;
	}
	if (strlen(glob) < LIMIT_PATH_BYTES)
		glob_translate(start, glob, GLOB_CODEX, &shape);
	const struct foreign_path how = {
		.part = denies  ? PART_DENY
			: reads ? PART_READ
				: PART_WRITE,
		.precedence = shape.is_wild ? RESTRICTION_WINS : DEEPER_WINS,
		.syntax = GLOB_CODEX,
		.source = source,
		.start = start,
		.forbids_writing = reads,
	};
	if (!import_path(import, &how, glob) || denies)
		return;
	import_note(import, WIDER, source, "Codex takes wildcards only in a denial");
	if (reads)
		import_note(import, NARROWER, source, "what it matches cannot be written");
}

static void add_entry(struct import *import, const char *root, const char *name, json_t *value)
{
	AUTO_FREE char *start = text_equal(root, ".") ? xstrdup("") : xasprintf("%s/", root);
	const char *key;
	json_t *access;

	if (!json_is_object(value))
		add_access(import, "", root, name, json_string_value(value));
	json_object_foreach(value, key, access) {
		AUTO_FREE char *source = xasprintf("%.200s%s", start, key);

		if (text_equal(key, "."))
			add_access(import, "", root, name, json_string_value(access));
		else if (strlen(root) >= LIMIT_PATH_BYTES || strpbrk(root, "*?"))
			import_lose(import, source, "its folder is no plain path");
		else
			add_access(import, start, key, source, json_string_value(access));
	}
}

static void add_to_roots(struct import *import, const char *name, json_t *value,
			 const struct strlist *roots)
{
	size_t rules = 0;

	FOR_EACH(root, roots) {
		if (rules > LIMIT_PATH_RULES)
			import_leave_out(import, PART_DENY, *root, NULL);
		else
			add_entry(import, *root, text_equal(*root, ".") ? name : *root, value);
		rules += json_object_size(value);
	}
}

static bool add_special(struct import *import, const char *name, json_t *value,
			const struct strlist *roots)
{
	const char *access = json_string_value(value);
	const bool writes = text_equal(access, "write"), reads = text_equal(access, "read");

	if (text_equal(name, ":workspace_roots") || text_equal(name, ":project_roots"))
		add_to_roots(import, name, value, roots);
	else if (text_equal(name, ":root") && (reads || writes))
		import_note(import, NARROWER, name, READS_LESS);
	else if (text_equal(name, ":root") && access)
		import_note(import, WIDER, name, "`base` lets system folders be read");
	else if ((text_equal(name, ":slash_tmp") || text_equal(name, ":tmpdir")) && access &&
		 !writes)
		import_lose(import, name, "a sandbox can always make temporary files of its own");
	else if (text_equal(name, ":slash_tmp") && writes)
		import_note(import, NARROWER, name, "of /tmp, a sandbox has only what it makes");
	else
		return (text_equal(name, ":minimal") && reads) ||
		       (text_equal(name, ":tmpdir") && writes);
	return true;
}

void import_codex_paths(struct import *import, json_t *filesystem, const struct strlist *roots)
{
	const char *key;
	json_t *value;
	void *next;

	if (json_object_del(filesystem, "glob_scan_max_depth") == 0)
		import_note(import, NARROWER, "glob_scan_max_depth", "wildcards hold at any depth");
	json_object_foreach_safe(filesystem, next, key, value) {
		if (key[0] != ':')
			add_entry(import, key, key, value);
		if (key[0] != ':' || add_special(import, key, value, roots))
			json_object_del(filesystem, key);
	}
}
