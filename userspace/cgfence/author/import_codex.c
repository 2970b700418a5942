/* Codex's config.toml, in its older form and with permission profiles. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"
#include "cgfence/limits.h"

#define LONGEST_CHAIN 16

static void hold_exactly(struct import *import, enum part part, const char *path,
			 const char *source)
{
	import_path(
		import,
		&(struct foreign_path){
			.part = part, .precedence = DEEPER_WINS, .source = source, .start = "" },
		path);
}

/* Both forms return whether commands have network access. */
static bool take_older_form(struct import *import, json_t *settings)
{
	json_t *section = json_object_get(settings, "sandbox_workspace_write");
	AUTO_FREE char *mode = take_text(settings, "sandbox_mode");
	AUTO_STRLIST struct strlist roots = { 0 };

	import_note(import, NARROWER, "reading", READS_LESS);
	if (text_equal(mode, "danger-full-access")) {
		import_note(import, NARROWER, mode, "became a writable workspace and no more");
		return true;
	}
	if (!text_equal(mode, "workspace-write")) {
		import_unwritable_workspace(import);
		if (!text_equal(mode, "read-only"))
			import_note(import, NARROWER, "sandbox_mode",
				    "not set, or unknown, so it is taken as read-only");
		return false;
	}
	hold_exactly(import, PART_WRITE, ".", NULL);
	take_texts(section, "writable_roots", &roots);
	FOR_EACH(root, &roots)
		hold_exactly(import, PART_WRITE, *root, *root);
	if (!take_switch(section, "network_access", false))
		return false;
	import_note(import, NARROWER, "network_access", "list hosts under network.allow");
	return true;
}

/* Lays each profile over the one that it extends. Returns the built-in at the root, or NULL. */
static char *merge_profiles(struct import *import, const json_t *profiles, const char *name,
			    json_t *into, struct strlist *chain)
{
	json_auto_t *own = json_deep_copy(json_object_get(profiles, name));

	if (name[0] == ':')
		return xstrdup(name);
	if (!json_is_object(own) || chain->count > LONGEST_CHAIN) {
		import_lose(
			import, name,
			"the profile is missing or extends itself, so what it denies is unknown");
		return NULL;
	}
	strlist_add(chain, name);
	AUTO_FREE char *parent = take_text(own, "extends");
	char *built_in = parent ? merge_profiles(import, profiles, parent, into, chain) : NULL;
	json_object_del(own, "description");
	json_object_update_recursive(into, own);
	return built_in;
}

static bool has_entry(const struct import *import, const char *path)
{
	for (enum part part = PART_READ; part <= PART_DENY; part++)
		if (import_find_path(import, part, DEEPER_WINS, path))
			return true;
	return false;
}

static void take_roots(json_t *profile, struct strlist *ret)
{
	json_t *roots = json_object_get(profile, "workspace_roots"), *enabled;
	const char *root;
	void *next;

	strlist_add(ret, ".");
	json_object_foreach_safe(roots, next, root, enabled) {
		if (json_is_true(enabled))
			strlist_add(ret, root);
		if (json_is_boolean(enabled))
			json_object_del(roots, root);
	}
}

static bool take_profile(struct import *import, json_t *profiles, const char *name)
{
	AUTO_STRLIST struct strlist chain = { 0 };
	AUTO_STRLIST struct strlist roots = { 0 };
	json_auto_t *profile = json_object();
	AUTO_FREE char *built_in = merge_profiles(import, profiles, name, profile, &chain);
	const bool opens_roots =
		text_equal(built_in, ":workspace") || text_equal(built_in, ":danger-full-access");

	import_note(import, NARROWER, built_in,
		    "only the workspace and what `base` reads carry over");
	take_roots(profile, &roots);
	import_codex_paths(import, json_object_get(profile, "filesystem"), &roots);
	FOR_EACH(root, &roots) {
		const bool is_workspace = text_equal(*root, ".");

		if (built_in && !has_entry(import, *root))
			hold_exactly(import, opens_roots ? PART_WRITE : PART_READ, *root,
				     is_workspace ? NULL : *root);
		else if (is_workspace && !has_entry(import, *root))
			import_note(import, WIDER, "the workspace", "it can be read");
	}
	if (!import_find_path(import, PART_WRITE, DEEPER_WINS, "."))
		import_unwritable_workspace(import);
	const bool has_network =
		import_codex_network(import, json_object_get(profile, "network"), true);
	AUTO_FREE char *shown = xasprintf("permissions.%s", name);
	import_report_rest(import, shown, profile);
	FOR_EACH(used, &chain)
		json_object_del(profiles, *used);
	return has_network;
}

/* Codex keeps these read-only at the top of each writable root, unless an entry names them. */
static void protect_metadata(struct import *import)
{
	static const char *const names[] = { ".git", ".aws", ".agents", ".codex" };
	AUTO_STRLIST struct strlist roots = { 0 };

	strlist_add(&roots, ".");
	FOR_EACH(rule, &import->paths)
		if ((*rule)->part == PART_WRITE && !strpbrk((*rule)->text, "*?") &&
		    !text_equal(basename((*rule)->root), ".git") && roots.count < LIMIT_PATH_RULES)
			strlist_add(&roots, (*rule)->text);
	if (!import_find_path(import, PART_WRITE, DEEPER_WINS, ".git"))
		import_add(import, PART_PROTECT, "${git_store}", NULL);
	FOR_EACH(root, &roots) {
		const bool is_workspace = text_equal(*root, ".");

		/* In the workspace, `base` protects the last two. */
		for (size_t i = 0; i < (is_workspace ? 2 : COUNT_OF(names)); i++) {
			AUTO_FREE char *path = is_workspace ? xstrdup(names[i])
							    : xasprintf("%s/%s", *root, names[i]);

			if (!import_find_path(import, PART_WRITE, DEEPER_WINS, path))
				hold_exactly(import, PART_PROTECT, path, NULL);
		}
	}
}

static void report_unused(struct import *import, json_t *settings, const char *key)
{
	const char *name;
	json_t *value;

	json_object_foreach(json_object_get(settings, key), name, value) {
		AUTO_FREE char *source = xasprintf("%s.%s", key, name);

		import_note(import, NOT_CARRIED_OVER, source, "the settings do not choose it");
	}
	if (json_is_object(json_object_get(settings, key)))
		json_object_del(settings, key);
}

void import_codex(struct import *import, json_t *settings)
{
	AUTO_FREE char *variant = take_text(settings, "profile");
	json_auto_t *chosen =
		json_incref(json_object_get(json_object_get(settings, "profiles"), variant ?: ""));

	if (variant && !chosen)
		import_lose(import, variant,
			    "the profile is not in this file, so what it denies is unknown");
	json_object_del(json_object_get(settings, "profiles"), variant ?: "");
	json_object_update_recursive(settings, chosen);
	AUTO_FREE char *profile = take_text(settings, "default_permissions");
	const bool has_network =
		profile ? take_profile(import, json_object_get(settings, "permissions"), profile)
			: take_older_form(import, settings);
	import_codex_proxy(import, settings, has_network);
	if (json_object_del(settings, "sandbox_mode") == 0)
		import_note(import, NOT_CARRIED_OVER, "sandbox_mode",
			    "the settings do not choose it");
	protect_metadata(import);
	import_codex_provider(import, settings);
	import_codex_environment(import, json_object_get(settings, "shell_environment_policy"));
	json_object_del(settings, "shell_environment_policy");
	import_report_rest(import, "sandbox_workspace_write",
			   json_object_get(settings, "sandbox_workspace_write"));
	json_object_del(settings, "sandbox_workspace_write");
	report_unused(import, settings, "profiles");
	report_unused(import, settings, "permissions");
	import_report_others(import, settings);
}
