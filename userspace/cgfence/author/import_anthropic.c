/* The settings of srt, and Claude Code's, whose `sandbox` member extends them. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"

struct reading {
	struct import *import;
	const char *base; /* of relative paths: "" for the workspace, or one that ends in a slash */
	bool denies_every_host;
};

static char *sandbox_path(const struct reading *reading, const char *path)
{
	if (text_after(path, "//"))
		return xstrdup(path + 1);
	if (path[0] == '/' || path_beneath(path, "~") || !*reading->base)
		return xstrdup(path);
	return xasprintf("%s%s", reading->base, text_after(path, "./") ?: path);
}

static void add_path(const struct reading *reading, struct strlist *list, const char *path)
{
	AUTO_FREE char *text = sandbox_path(reading, path);

	import_path(reading->import, list, text);
}

static void take_paths(const struct reading *reading, json_t *object, const char *key,
		       struct strlist *list)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	take_texts(object, key, &paths);
	FOR_EACH(path, &paths)
		add_path(reading, list, *path);
}

static void add_domain(struct reading *reading, enum part part, const char *domain)
{
	if (part == PART_DENY_HOST && text_equal(domain, "*"))
		reading->denies_every_host = true;
	if (part == PART_ALLOW_HOST && !strchr(domain, ':'))
		import_report(
			reading->import,
			"narrower: a domain without a port is reached on ports 80 and 443 only");
	import_add(reading->import, part, domain);
}

static void take_domains(struct reading *reading, json_t *network, const char *key, enum part part)
{
	AUTO_STRLIST struct strlist domains = { 0 };

	take_texts(network, key, &domains);
	FOR_EACH(domain, &domains)
		add_domain(reading, part, *domain);
}

static void take_network(struct reading *reading, json_t *network)
{
	AUTO_STRLIST struct strlist sockets = { 0 };

	take_domains(reading, network, "allowedDomains", PART_ALLOW_HOST);
	take_domains(reading, network, "deniedDomains", PART_DENY_HOST);
	take_domains(reading, network, "deniedResolvedAddresses", PART_DENY_HOST);
	take_texts(network, "allowUnixSockets", &sockets);
	FOR_EACH(socket, &sockets) {
		AUTO_FREE char *path = sandbox_path(reading, *socket);

		import_add(reading->import, PART_SOCKETS, path);
	}
	/* Both hold for every sandbox. */
	take_switch(network, "allowLocalBinding", false);
	take_switch(network, "strictAllowlist", false);
}

static void take_secret(struct import *import, json_t *variable, const char *name)
{
	AUTO_STRLIST struct strlist hosts = { 0 };
	AUTO_FREE char *mode = take_text(variable, "mode");

	take_texts(variable, "injectHosts", &hosts);
	AUTO_FREE char *quoted = yaml_quote(name);
	AUTO_FREE char *list = yaml_list(&hosts);
	AUTO_FREE char *yaml = xasprintf("{env: %s, hosts: %s}", quoted, list);
	/* Dropped as well, in case the rule for its stand-in is refused or removed. */
	import_add(import, PART_DROP, name);
	if (text_equal(mode, "mask") && hosts.count && !json_object_size(variable))
		import_add_yaml(import, PART_SECRETS, yaml);
	else if (!text_equal(mode, "deny"))
		import_report(import, "narrower: the variable %s is dropped, not masked", name);
}

static void take_credentials(struct reading *reading, json_t *credentials)
{
	json_t *files = json_object_get(credentials, "files"),
	       *variables = json_object_get(credentials, "envVars");

	for (size_t i = json_array_size(files); i-- > 0;) {
		const json_t *file = json_array_get(files, i);
		const char *path = json_get_text(file, "path");

		if (!path)
			continue;
		add_path(reading, &reading->import->deny, path);
		if (!text_equal(json_get_text(file, "mode"), "deny"))
			import_report(reading->import, "narrower: %s is denied, not masked", path);
		json_array_remove(files, i);
	}
	for (size_t i = json_array_size(variables); i-- > 0;) {
		AUTO_FREE char *name = take_text(json_array_get(variables, i), "name");

		if (!name)
			continue;
		take_secret(reading->import, json_array_get(variables, i), name);
		json_array_remove(variables, i);
	}
	if (text_equal(json_get_text(credentials, "preset"), "standard"))
		json_object_del(credentials, "preset");
}

static void take_common(struct reading *reading, json_t *settings)
{
	struct import *import = reading->import;
	json_t *filesystem = json_object_get(settings, "filesystem");

	take_paths(reading, filesystem, "allowRead", &import->read);
	take_paths(reading, filesystem, "allowWrite", &import->write);
	take_paths(reading, filesystem, "denyRead", &import->deny);
	take_paths(reading, filesystem, "denyWrite", &import->protect);
	take_network(reading, json_object_get(settings, "network"));
	take_credentials(reading, json_object_get(settings, "credentials"));
	import_add(import, PART_PROTECT, ".gitmodules");
	import_report(import, "narrower: only what `base` and this policy list can be read, not "
			      "everything that is not denied");
	import_report(
		import,
		"wider: .bashrc, .vscode and their like are protected only at the workspace's top");
}

void import_srt(struct import *import, json_t *settings)
{
	struct reading reading = { import, "", false };

	import_add(import, PART_EXTENDS, "base");
	take_common(&reading, settings);
	if (!strlist_has(&import->write, ".") && !strlist_has(&import->write, "./"))
		import_unwritable_workspace(import);
	import_report_rest(import, "", settings);
}

/* Lists whose items are a string, or an object with conditions. No sandbox here can ask. */
static void take_file_rules(struct reading *reading, json_t *rules, bool allows)
{
	struct import *import = reading->import;

	for (size_t i = json_array_size(rules); i-- > 0;) {
		const json_t *rule = json_array_get(rules, i);
		const char *path = json_string_value(rule) ?: json_get_text(rule, "path");
		const bool writes = text_equal(json_get_text(rule, "access"), "write");

		if (!path)
			continue;
		add_path(reading,
			 allows   ? &import->read
			 : writes ? &import->protect
				  : &import->deny,
			 path);
		if (allows)
			import_report(import,
				      "narrower: filesystem.allow %s is granted for reading only",
				      path);
		json_array_remove(rules, i);
	}
}

static void take_host_rules(struct reading *reading, json_t *rules, enum part part)
{
	for (size_t i = json_array_size(rules); i-- > 0;) {
		const json_t *rule = json_array_get(rules, i);
		const char *domain = json_string_value(rule) ?: json_get_text(rule, "domain");
		const bool has_conditions = json_object_size(rule) > 1;

		if (!domain)
			continue;
		if (has_conditions)
			import_report(reading->import,
				      "narrower: the rule for %s has conditions, so it is %s",
				      domain,
				      part == PART_ALLOW_HOST ? "left out" : "denied outright");
		if (!has_conditions || part == PART_DENY_HOST)
			add_domain(reading, part, domain);
		json_array_remove(rules, i);
	}
}

static void take_local_ports(struct import *import, json_t *ports)
{
	for (size_t i = json_array_size(ports); i-- > 0;) {
		AUTO_FREE char *text =
			xasprintf("localhost:%lld", json_integer_value(json_array_get(ports, i)));

		if (!json_is_integer(json_array_get(ports, i)))
			continue;
		import_add(import, PART_ALLOW_HOST, text);
		json_array_remove(ports, i);
	}
}

/* As in .gitignore: one slash starts at the settings' project, and a bare name is at any depth. */
static char *permission_path(const struct reading *reading, const char *path, bool restricts)
{
	const char *slash = strchr(path, '/');

	if (text_after(path, "//") || path_beneath(path, "~"))
		return xstrdup(path + (path[0] == '/'));
	if (path[0] == '/')
		return xasprintf("%s%s", *reading->base ? reading->base : "./", path + 1);
	return xasprintf("%s%s",
			 restricts && (!slash || !slash[1]) && !text_equal(path, "**") ? "**/" : "",
			 path);
}

static void add_permission(struct reading *reading, const char *rule, bool restricts)
{
	struct import *import = reading->import;
	const size_t length = strcspn(rule, "(");
	AUTO_FREE char *tool = xstrndup(rule, length);
	const bool has_operand = rule[length] && rule[strlen(rule) - 1] == ')';
	AUTO_FREE char *operand =
		has_operand ? xstrndup(rule + length + 1, strlen(rule) - length - 2) : xstrdup("");
	const bool edits = text_equal(tool, "Edit") || text_equal(tool, "Write");

	if (*operand && (edits || text_equal(tool, "Read"))) {
		AUTO_FREE char *path = permission_path(reading, operand, restricts);

		/* Unlike allowRead, an allowed Read() does not beat a denial, so it is not held
		 * back. */
		if (!restricts && !edits && !strpbrk(path, "[{\\"))
			import_add(import, PART_READ, path);
		else
			import_path(import,
				    !restricts ? (edits ? &import->write : &import->read)
				    : edits    ? &import->protect
					       : &import->deny,
				    path);
	} else if (text_equal(tool, "WebFetch") && text_after(operand, "domain:")) {
		add_domain(reading, restricts ? PART_DENY_HOST : PART_ALLOW_HOST,
			   operand + strlen("domain:"));
	} else {
		import_report(import,
			      "not carried over: %s, which Claude Code goes on applying itself",
			      rule);
	}
}

static void take_permissions(struct reading *reading, json_t *permissions, const char *key)
{
	AUTO_STRLIST struct strlist rules = { 0 };

	take_texts(permissions, key, &rules);
	FOR_EACH(rule, &rules)
		add_permission(reading, *rule, !text_equal(key, "allow"));
}

void import_claude(struct import *import, json_t *settings)
{
	AUTO_FREE char *users = xasprintf("%s/.claude", import->home);
	struct reading reading = { import, path_beneath(import->path, users) ? "~/.claude/" : "",
				   false };
	json_t *sandbox = json_object_get(settings, "sandbox"),
	       *permissions = json_object_get(settings, "permissions");
	json_t *files = json_object_get(sandbox, "filesystem"),
	       *network = json_object_get(sandbox, "network");

	import_add(import, PART_EXTENDS, "claude-code");
	import_report(import, "wider: Claude Code itself is confined too, so the preset "
			      "claude-code adds its hosts, key and state");
	if (!sandbox && !permissions)
		import_report(import, "not carried over: anything, as there is neither `sandbox` "
				      "nor `permissions`");
	if (json_array_size(json_object_get(files, "ask")) ||
	    json_array_size(json_object_get(network, "ask")) ||
	    json_array_size(json_object_get(permissions, "ask")))
		import_report(import, "narrower: what would be asked about is denied");
	take_switch(sandbox, "enabled", true);
	take_common(&reading, sandbox);
	take_file_rules(&reading, json_object_get(files, "allow"), true);
	take_file_rules(&reading, json_object_get(files, "deny"), false);
	take_file_rules(&reading, json_object_get(files, "ask"), false);
	take_host_rules(&reading, json_object_get(network, "allow"), PART_ALLOW_HOST);
	take_host_rules(&reading, json_object_get(network, "deny"), PART_DENY_HOST);
	take_host_rules(&reading, json_object_get(network, "ask"), PART_DENY_HOST);
	take_local_ports(import, json_object_get(network, "allowLocalPorts"));
	take_permissions(&reading, permissions, "allow");
	take_permissions(&reading, permissions, "deny");
	take_permissions(&reading, permissions, "ask");
	take_paths(&(struct reading){ import, "", false }, permissions, "additionalDirectories",
		   &import->write);
	if (reading.denies_every_host)
		import_report(import,
			      "narrower: denying * also cuts Claude Code off from its own hosts");
	import_report_rest(import, "sandbox", sandbox);
	import_report_rest(import, "permissions", permissions);
}
