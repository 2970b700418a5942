/* The settings of srt, and Claude Code's, whose `sandbox` member extends them. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"

struct reading {
	struct import *import;
	const char
		*start; /* of relative paths: "" for the workspace, or one that ends in a slash */
	enum part part; /* of the list that is being read */
	bool asks;
};

static const char *start_of(const struct reading *reading, const char *path)
{
	return path[0] == '/' || path_beneath(path, "~") ? "" : reading->start;
}

static void add_path(const struct reading *reading, enum part part, const char *path)
{
	const struct foreign_path how = {
		.part = part,
		.precedence = part == PART_PROTECT ? RESTRICTION_WINS : DEEPER_WINS,
		.syntax = GLOB_SRT,
		.source = path,
		.start = start_of(reading, path),
	};
	const char *glob = text_after(path, "//") ? path + 1 : path;

	if (*how.start && text_after(glob, "./"))
		glob += strlen("./");
	if (!import_path(reading->import, &how, glob))
		return;
	/* It mounts what a glob matches, and does not look for that from / or for writing. */
	if (part == PART_WRITE || part == PART_PROTECT ||
	    (glob[0] == '/' && strcspn(glob + 1, "*?[]") < strcspn(glob + 1, "/")))
		import_note(reading->import, part_restricts(part) ? NARROWER : WIDER, path,
			    "on Linux the other sandbox skips such a wildcard; here it holds");
}

static void take_paths(const struct reading *reading, json_t *object, const char *key,
		       enum part part)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	take_texts(object, key, &paths);
	FOR_EACH(path, &paths)
		add_path(reading, part, *path);
}

static void take_domains(struct import *import, json_t *network, const char *key, enum part part)
{
	AUTO_STRLIST struct strlist domains = { 0 };

	take_texts(network, key, &domains);
	FOR_EACH(domain, &domains)
		import_host(import, part, *domain, *domain);
}

static void take_network(const struct reading *reading, json_t *network)
{
	AUTO_STRLIST struct strlist sockets = { 0 };
	struct import *import = reading->import;

	take_domains(import, network, "allowedDomains", PART_ALLOW_HOST);
	take_domains(import, network, "deniedDomains", PART_DENY_HOST);
	take_domains(import, network, "deniedResolvedAddresses", PART_DENY_HOST);
	take_texts(network, "allowUnixSockets", &sockets);
	FOR_EACH(socket, &sockets) {
		AUTO_FREE char *path = xasprintf("%s%s", start_of(reading, *socket), *socket);

		import_add(import, PART_SOCKETS, path, *socket);
		import_note(import, WIDER, *socket,
			    "the other sandbox opens single sockets only on macOS; here it holds");
	}
	if (!take_switch(network, "allowLocalBinding", true))
		import_note(import, WIDER, "network.allowLocalBinding",
			    "a sandbox can always listen on loopback ports, for itself");
	/* No host is ever asked about. */
	take_switch(network, "strictAllowlist", false);
	if (json_object_del(network, "deniedDomainReasons") == 0)
		import_note(import, NOT_CARRIED_OVER, "network.deniedDomainReasons",
			    "a policy has nothing like it");
}

static bool take_secret(void *context, json_t *variable)
{
	struct import *import = context;
	AUTO_STRLIST struct strlist hosts = { 0 };
	AUTO_FREE char *name = take_text(variable, "name");

	if (!name)
		return false;
	AUTO_FREE char *mode = take_text(variable, "mode");
	take_texts(variable, "injectHosts", &hosts);
	AUTO_FREE char *quoted = yaml_quote(name);
	AUTO_FREE char *list = yaml_list(&hosts);
	AUTO_FREE char *yaml = xasprintf("{env: %s, hosts: %s}", quoted, list);
	/* Dropped as well, in case the rule for its stand-in is refused or removed. */
	import_drop(import, name, name);
	if (text_equal(mode, "mask") && hosts.count && !json_object_size(variable))
		import_add_yaml(import, PART_SECRETS, yaml, name);
	else if (!text_equal(mode, "deny"))
		import_note(import, NARROWER, name, "the variable is dropped, not masked");
	return true;
}

static bool take_secret_file(void *context, json_t *file)
{
	const struct reading *reading = context;
	const char *path = json_get_text(file, "path");

	if (!path)
		return false;
	add_path(reading, PART_DENY, path);
	if (!text_equal(json_get_text(file, "mode"), "deny"))
		import_note(reading->import, NARROWER, path, "the file is denied, not masked");
	return true;
}

static void take_common(struct reading *reading, json_t *settings)
{
	struct import *import = reading->import;
	json_t *filesystem = json_object_get(settings, "filesystem"),
	       *credentials = json_object_get(settings, "credentials");

	take_paths(reading, filesystem, "allowRead", PART_READ);
	take_paths(reading, filesystem, "allowWrite", PART_WRITE);
	take_paths(reading, filesystem, "denyRead", PART_DENY);
	take_paths(reading, filesystem, "denyWrite", PART_PROTECT);
	take_network(reading, json_object_get(settings, "network"));
	take_items(credentials, "files", take_secret_file, reading);
	take_items(credentials, "envVars", take_secret, import);
	if (text_equal(json_get_text(credentials, "preset"), "standard"))
		json_object_del(credentials, "preset");
	import_add(import, PART_PROTECT, ".gitmodules", NULL);
	import_note(import, NARROWER, "reading", READS_LESS);
	import_note(import, WIDER, ".bashrc, .vscode and their like",
		    "protected only at the workspace's top");
}

void import_srt(struct import *import, json_t *settings)
{
	take_common(&(struct reading){ .import = import, .start = "" }, settings);
	if (!import_find_path(import, PART_WRITE, DEEPER_WINS, "."))
		import_unwritable_workspace(import);
	json_object_del(settings, "$schema");
	import_report_rest(import, "", settings);
}

/* An item is a string, or an object with conditions. */
static bool take_file_rule(void *context, json_t *rule)
{
	const struct reading *reading = context;
	const char *path = json_string_value(rule) ?: json_get_text(rule, "path");
	const char *access = json_get_text(rule, "access");
	const bool allows = reading->part == PART_READ;

	if (!path)
		return false;
	if (json_object_size(rule) > 1U + (access && !allows)) {
		import_note(reading->import, NARROWER, path,
			    allows ? "left out, as it has conditions"
				   : "only its path and access carry over");
		if (allows)
			return true;
	}
	add_path(reading, !allows && text_equal(access, "write") ? PART_PROTECT : reading->part,
		 path);
	if (allows || reading->asks)
		import_note(reading->import, NARROWER, path,
			    allows ? "granted for reading only" : ASKED_IS_DENIED);
	return true;
}

static bool take_host_rule(void *context, json_t *rule)
{
	const struct reading *reading = context;
	const char *domain = json_string_value(rule) ?: json_get_text(rule, "domain");
	const bool has_conditions = json_object_size(rule) > 1;
	const bool allows = reading->part == PART_ALLOW_HOST;

	if (!domain)
		return false;
	if (has_conditions)
		import_note(reading->import, NARROWER, domain,
			    allows ? "left out, as it has conditions"
				   : "denied whatever its conditions say");
	if (reading->asks)
		import_note(reading->import, NARROWER, domain, ASKED_IS_DENIED);
	if (!has_conditions || !allows)
		import_host(reading->import, reading->part, domain, domain);
	return true;
}

static void take_rules(struct reading reading, json_t *section, enum part allowing,
		       enum part denying, bool (*take)(void *context, json_t *rule))
{
	reading.part = allowing;
	take_items(section, "allow", take, &reading);
	reading.part = denying;
	take_items(section, "deny", take, &reading);
	reading.asks = true;
	take_items(section, "ask", take, &reading);
}

static bool take_local_port(void *import, json_t *port)
{
	AUTO_FREE char *text = xasprintf("localhost:%lld", json_integer_value(port));

	if (json_is_integer(port))
		import_host(import, PART_ALLOW_HOST, text, text);
	return json_is_integer(port);
}

/* In the user's own settings, relative paths start at their folder. */
static char *own_start(const struct import *import)
{
	AUTO(held_path_done) struct held_path folder = { .text = xstrdup(import->format->folder) };
	AUTO_FREE char *parent =
		xstrndup(import->path, (size_t)(basename(import->path) - import->path));
	struct error error;

	if (held_path_locate(import, &folder, &error) < 0)
		return xstrdup("");
	AUTO_FREE char *real_folder = realpath(folder.root, NULL);
	AUTO_FREE char *real_parent = realpath(parent, NULL);
	AUTO_FREE char *shown = path_abbreviate(folder.root, import->home);
	return real_folder && text_equal(real_folder, real_parent) ? xasprintf("%s/", shown)
								   : xstrdup("");
}

void import_claude(struct import *import, json_t *settings)
{
	AUTO_FREE char *start = own_start(import);
	struct reading reading = { .import = import, .start = start };
	json_t *sandbox = json_object_get(settings, "sandbox"),
	       *permissions = json_object_get(settings, "permissions"),
	       *network = json_object_get(sandbox, "network");

	if (!sandbox && !permissions)
		import_note(import, NOT_CARRIED_OVER, "anything",
			    "there is neither `sandbox` nor `permissions`");
	if (!take_switch(sandbox, "enabled", true))
		import_note(import, NARROWER, "sandbox.enabled",
			    "off there, but the rules hold here");
	import_path(import,
		    &(struct foreign_path){
			    .part = PART_WRITE, .precedence = DEEPER_WINS, .start = "" },
		    ".");
	take_common(&reading, sandbox);
	take_rules(reading, json_object_get(sandbox, "filesystem"), PART_READ, PART_DENY,
		   take_file_rule);
	take_rules(reading, network, PART_ALLOW_HOST, PART_DENY_HOST, take_host_rule);
	take_items(network, "allowLocalPorts", take_local_port, import);
	import_permissions(import, permissions, start);
	import_model_server(import,
			    json_get_text(json_object_get(settings, "env"), "ANTHROPIC_BASE_URL"),
			    "env.ANTHROPIC_BASE_URL");
	import_report_rest(import, "sandbox", sandbox);
	import_report_rest(import, "permissions", permissions);
	json_object_del(settings, "sandbox");
	json_object_del(settings, "permissions");
	import_report_others(import, settings);
}
