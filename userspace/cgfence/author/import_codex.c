/* Codex's config.toml, in its older form and with permission profiles. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"

#define LONGEST_CHAIN 16

static void take_older_form(struct import *import, json_t *settings, const char *mode)
{
	json_t *section = json_object_get(settings, "sandbox_workspace_write");
	AUTO_STRLIST struct strlist roots = { 0 };

	if (text_equal(mode, "danger-full-access")) {
		import_report(
			import,
			"narrower: danger-full-access became a writable workspace and no more");
	} else if (!text_equal(mode, "workspace-write")) {
		import_unwritable_workspace(import);
		if (!text_equal(mode, "read-only"))
			import_report(import,
				      "narrower: sandbox_mode is %s, so it is taken as read-only",
				      mode ?: "not set");
	} else {
		take_texts(section, "writable_roots", &roots);
		if (take_switch(section, "network_access", false))
			import_report(import, "narrower: network_access is not carried over; list "
					      "hosts under network.allow");
	}
	FOR_EACH(root, &roots)
		import_path(import, &import->write, *root);
	import_report(
		import,
		"narrower: only what `base` and this policy list can be read, not everything");
	import_report_rest(import, "sandbox_workspace_write", section);
}

/* Lays each profile over the one that it extends. Returns the built-in at the root, or NULL. */
static char *merge_profiles(struct import *import, const json_t *profiles, const char *name,
			    json_t *into, int depth)
{
	json_auto_t *own = json_deep_copy(json_object_get(profiles, name));

	if (name[0] == ':')
		return xstrdup(name);
	if (!json_is_object(own) || depth > LONGEST_CHAIN) {
		import->lost_a_restriction = true;
		import_report(import,
			      "wider: the profile %s is missing or extends itself, so what it "
			      "denies is unknown",
			      name);
		return NULL;
	}
	AUTO_FREE char *parent = take_text(own, "extends");
	char *built_in = parent ? merge_profiles(import, profiles, parent, into, depth + 1) : NULL;
	json_object_del(own, "description");
	json_object_update_recursive(into, own);
	return built_in;
}

/* The most specific path wins there, so reading beneath a writable one is a restriction. */
static bool add_access(struct import *import, const char *path, const char *access)
{
	if (text_equal(access, "write")) {
		import_path(import, &import->write, path);
	} else if (text_equal(access, "read")) {
		import_path(import, &import->read, path);
		import_path(import, &import->protect, path);
	} else if (text_equal(access, "deny") || text_equal(access, "none")) {
		import_path(import, &import->deny, path);
	} else {
		return false;
	}
	return true;
}

static bool add_entry(struct import *import, const char *root, json_t *value)
{
	const char *key;
	json_t *access;
	void *next;

	if (!json_is_object(value))
		return add_access(import, root, json_string_value(value));
	json_object_foreach_safe(value, next, key, access) {
		AUTO_FREE char *path = text_equal(key, ".")    ? xstrdup(root)
				       : text_equal(root, ".") ? xstrdup(key)
							       : xasprintf("%s/%s", root, key);

		if (add_access(import, path, json_string_value(access)))
			json_object_del(value, key);
	}
	return !json_object_size(value);
}

static bool add_to_roots(struct import *import, json_t *value, json_t *roots)
{
	const char *root;
	json_t *enabled;

	json_object_foreach(roots, root, enabled) {
		json_auto_t *copy = json_deep_copy(value);

		if (json_is_true(enabled))
			add_entry(import, root, copy);
	}
	return add_entry(import, ".", value);
}

static bool add_special(struct import *import, const char *name, json_t *value, json_t *roots)
{
	const char *access = json_string_value(value);

	if (text_equal(name, ":workspace_roots") || text_equal(name, ":project_roots"))
		return add_to_roots(import, value, roots);
	if (text_equal(name, ":minimal"))
		return text_equal(access, "read");
	if (text_equal(name, ":tmpdir") || text_equal(name, ":slash_tmp"))
		return text_equal(access, "write");
	if (text_equal(name, ":root") &&
	    (text_equal(access, "read") || text_equal(access, "write")))
		import_report(import, "narrower: only what `base` and this policy list can be "
				      "read, not everything");
	else if (text_equal(name, ":root") && access)
		import_report(
			import,
			"wider: :root is denied there, but `base` lets system folders be read");
	else
		return false;
	return !text_equal(access, "write");
}

static void take_filesystem(struct import *import, json_t *filesystem, json_t *roots)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_del(filesystem, "glob_scan_max_depth");
	json_object_foreach_safe(filesystem, next, key, value) {
		if (key[0] == ':' ? add_special(import, key, value, roots)
				  : add_entry(import, key, value))
			json_object_del(filesystem, key);
	}
}

static void add_domain(struct import *import, const char *domain, bool allows, bool is_limited)
{
	AUTO_FREE char *quoted = yaml_quote(domain);
	AUTO_FREE char *limited = xasprintf("{host: %s, methods: [GET, HEAD, OPTIONS]}", quoted);

	if (text_after(domain, "**.")) {
		add_domain(import, domain + 3, allows, is_limited);
		add_domain(import, domain + 1, allows, is_limited);
	} else if (allows && is_limited) {
		import_add_yaml(import, PART_ALLOW_HOST, limited);
	} else {
		import_add(import, allows ? PART_ALLOW_HOST : PART_DENY_HOST, domain);
	}
}

static void take_network(struct import *import, json_t *network)
{
	json_t *domains = json_object_get(network, "domains"),
	       *sockets = json_object_get(network, "unix_sockets");
	const bool enabled = take_switch(network, "enabled", false);
	AUTO_FREE char *mode = take_text(network, "mode");
	const char *key;
	json_t *value;

	json_object_foreach(domains, key, value) {
		const bool allows = text_equal(json_string_value(value), "allow");

		if (enabled || !allows)
			add_domain(import, key, allows, mode && !text_equal(mode, "full"));
	}
	json_object_foreach(sockets, key, value)
		if (enabled && text_equal(json_string_value(value), "allow"))
			import_add(import, PART_SOCKETS, key);
	if (enabled)
		import_report(import,
			      "narrower: only listed domains are reached, on ports 80 and 443");
	if (enabled && json_object_size(json_object_get(network, "mitm")))
		import_report(
			import,
			"wider: the requests that `mitm` would check or change pass as they are");
	take_switch(network, "allow_local_binding", false);
	json_object_del(network, "domains");
	json_object_del(network, "unix_sockets");
}

static void take_profile(struct import *import, json_t *settings, const char *name)
{
	json_auto_t *profile = json_object();
	AUTO_FREE char *built_in =
		merge_profiles(import, json_object_get(settings, "permissions"), name, profile, 0);
	json_t *roots = json_object_get(profile, "workspace_roots");
	json_auto_t *writable = json_string("write");
	const bool opens_workspace =
		text_equal(built_in, ":workspace") || text_equal(built_in, ":danger-full-access");

	if (built_in)
		import_report(
			import,
			"narrower: of %s, only the workspace and what `base` reads carry over",
			built_in);
	if (opens_workspace)
		add_to_roots(import, writable, roots);
	take_filesystem(import, json_object_get(profile, "filesystem"), roots);
	if (!strlist_has(&import->write, "."))
		import_unwritable_workspace(import);
	if (!built_in && !strlist_has(&import->write, ".") && !strlist_has(&import->read, "."))
		import_report(import, "wider: the workspace can be read");
	take_network(import, json_object_get(profile, "network"));
	json_object_del(profile, "workspace_roots");
	AUTO_FREE char *shown = xasprintf("permissions.%s", name);
	import_report_rest(import, shown, profile);
}

/* Codex compares names without regard to case. */
static void drop_in_any_case(struct import *import, char *name)
{
	import_add(import, PART_DROP, name);
	for (int upper = 0; upper <= 1; upper++) {
		for (char *at = name; *at; at++)
			*at = (char)(upper ? toupper((unsigned char)*at)
					   : tolower((unsigned char)*at));
		import_add(import, PART_DROP, name);
	}
}

static void take_settings(struct import *import, json_t *values)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(values, next, key, value) {
		const char *text = json_string_value(value);

		if (!text || strstr(text, "${") || path_beneath(text, "~"))
			continue;
		AUTO_FREE char *name = yaml_quote(key);
		AUTO_FREE char *quoted = yaml_quote(text);
		AUTO_FREE char *yaml = xasprintf("%s: %s", name, quoted);
		import_add_yaml(import, PART_SET, yaml);
		json_object_del(values, key);
	}
}

static void take_environment(struct import *import, json_t *section)
{
	AUTO_STRLIST struct strlist excluded = { 0 };
	AUTO_FREE char *inherit = take_text(section, "inherit");

	take_texts(section, "exclude", &excluded);
	FOR_EACH(name, &excluded)
		drop_in_any_case(import, *name);
	take_settings(import, json_object_get(section, "set"));
	if ((inherit && !text_equal(inherit, "all")) ||
	    json_array_size(json_object_get(section, "include_only")))
		import_report(import, "wider: Codex needs its own environment, so it is left to "
				      "apply `inherit` and `include_only` itself");
	json_object_del(section, "include_only");
	import_report_rest(import, "shell_environment_policy", section);
}

/* Codex keeps these read-only at the top of each writable root. */
static void protect_metadata(struct import *import)
{
	static const char *const names[] = { ".git", ".agents", ".codex", ".aws" };

	import_add(import, PART_PROTECT, "${git_store}");
	strlist_add(&import->protect, ".git");
	strlist_add(&import->protect, ".aws");
	FOR_EACH(root, &import->write) {
		if (text_equal(*root, ".") || strpbrk(*root, "*?"))
			continue;
		for (size_t i = 0; i < COUNT_OF(names); i++)
			strlist_adopt(&import->protect, xasprintf("%s/%s", *root, names[i]));
	}
}

void import_codex(struct import *import, json_t *settings)
{
	json_auto_t *chosen = json_deep_copy(json_object_get(
		json_object_get(settings, "profiles"), json_get_text(settings, "profile") ?: ""));

	json_object_update_recursive(settings, chosen);
	const char *profile = json_get_text(settings, "default_permissions");
	import->writes_beat_denials = true;
	import_add(import, PART_EXTENDS, "codex");
	import_report(import, "wider: Codex itself is confined too, so the preset codex adds its "
			      "hosts, key and state");
	if (profile)
		take_profile(import, settings, profile);
	else
		take_older_form(import, settings, json_get_text(settings, "sandbox_mode"));
	if (profile && json_get_text(settings, "sandbox_mode"))
		import_report(import,
			      "not carried over: sandbox_mode, as default_permissions is set");
	if (!profile && json_object_size(json_object_get(settings, "permissions")))
		import_report(
			import,
			"not carried over: permissions, as default_permissions picks no profile");
	protect_metadata(import);
	take_environment(import, json_object_get(settings, "shell_environment_policy"));
	import_report_rest(import, "approval_policy", json_object_get(settings, "approval_policy"));
}
