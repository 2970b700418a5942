#include "explain/risk.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "explain/generalize.h"
#include "rules/destination.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"
#include "rules/ports.h"

#define SECRETS "it may hold secrets, which the sandbox could pass on"
#define START_UP "programs outside the sandbox may act on what is written there"
#define PROXY "it looks like a proxy, which leads to any host"

static bool any_matches(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (pattern_name_matches(*patterns, name))
			return true;
	return false;
}

bool path_looks_like_a_credential(const char *path)
{
	static const char *const source[] = { "*.py",      "*.pyc", "*.pyi",  "*.js",  "*.mjs",
					      "*.cjs",     "*.ts",  "*.map",  "*.rs",  "*.go",
					      "*.c",       "*.h",   "*.hpp",  "*.so",  "*.rb",
					      "*.java",    "*.md",  "*.html", "*.pub", "*cert*.pem",
					      "*tokeniz*", NULL };
	static const char *const files[] = {
		"*.pem",    "*.key",     "*.p12",        "*.pfx",      "*.kdbx",    "*.keytab",
		"id_rsa*",  "id_ecdsa*", "id_ed25519*",  "*token",     "*tokens",   "*token*.json",
		"*token.*", "*secret*",  "*credential*", "*password*", "*api?key*", "*apikey*",
		"auth.*",   ".env",      ".env.*",       "*cookies*",  "*_history", "*netrc",
		".npmrc",   NULL
	};
	static const char *const folders[] = { ".ssh",     ".gnupg",      ".aws", "secrets",
					       ".secrets", "credentials", NULL };
	AUTO_FREE char *lower = xstrdup(path);

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (any_matches(source, basename(lower)))
		return false;
	for (const char *slash = lower; (slash = strchr(slash, '/')); slash++)
		if (any_matches(folders, slash + 1))
			return true;
	return any_matches(files, basename(lower));
}

const char *restriction_risk(enum rule_kind kind)
{
	if (kind == RULE_HIDE)
		return "what the policy hides is credentials, as a rule";
	if (kind == RULE_EXEC_DENY)
		return "the policy keeps it from starting on purpose";
	return kind == RULE_DENY ? SECRETS : START_UP;
}

/* No list of start-up files is complete, so any of the home's settings and programs counts. */
static bool is_a_setting(const struct policy *policy, const char *path, bool is_folder)
{
	static const char *const places[] = { "/.config",
					      "/.*.d",
					      "/**/bin",
					      "/.*/**/*rc",
					      "/.*/config*",
					      "/.*/settings*",
					      "/.local/lib",
					      "/.local/share/applications",
					      "/.local/share/bash-completion",
					      "/.local/share/dbus-1",
					      "/.local/share/systemd",
					      NULL };
	const char *in_home = path_beneath(path, policy->home);

	if (!in_home || path_beneath(path, policy->workspace))
		return false;
	for (const char *const *place = places; *place; place++)
		if (pattern_covers(*place, in_home))
			return true;
	return !is_folder && pattern_matches("/.*", in_home);
}

static const char *path_risk(const struct policy *policy, const char *access, const char *path,
			     bool is_folder)
{
	static const enum rule_kind kinds[] = { RULE_HIDE, RULE_DENY, RULE_PROTECT,
						RULE_PROTECT_UNLESS_MADE };
	const struct surroundings surroundings = { policy->home, policy->workspace };
	const bool writes = text_equal(access, "write");

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((writes || !rule_protects(kinds[i])) &&
		    find_path_rule(policy, kinds[i], path, is_folder))
			return restriction_risk(kinds[i]);
	if (text_equal(access, "list"))
		return NULL;
	if (is_folder && folder_is_shared(&surroundings, path))
		return "that folder holds unrelated things, and all of them would be open";
	if (path_looks_like_a_credential(path))
		return SECRETS;
	return writes && is_a_setting(policy, path, is_folder) ? START_UP : NULL;
}

/* Agents, buses, displays and engines have too many names, so the harmless ones are listed. */
static const char *socket_risk(const char *target)
{
	static const char *const databases[] = { ".s.PGSQL.*",     "mysql*.sock",    "redis*.sock",
						 "mongodb-*.sock", "memcached.sock", NULL };

	return any_matches(databases, basename(target))
		       ? NULL
		       : "the program behind it acts for its callers, outside the sandbox";
}

static bool share_a_host(const struct destination *a, const struct destination *b)
{
	for (size_t i = 0; i < a->range_count * b->range_count; i++)
		if (address_within(a->ranges[i / b->range_count].address,
				   b->ranges[i % b->range_count].address,
				   b->ranges[i % b->range_count].prefix))
			return true;
	return a->name[0] && text_equal(a->name, b->name);
}

static bool is_the_users_proxy(const struct policy *policy, const struct destination *wanted)
{
	FOR_EACH(text, &policy->proxies) {
		struct destination proxy;
		struct error unused;

		if (destination_parse(*text, &proxy, &unused) < 0 ||
		    !(share_a_host(&proxy, wanted) || share_a_host(wanted, &proxy)))
			continue;
		/* A lookup has no port. */
		if (!wanted->names_ports || (proxy.ports[0].first >= wanted->ports[0].first &&
					     proxy.ports[0].first <= wanted->ports[0].last))
			return true;
	}
	return false;
}

static const char *host_risk(const struct policy *policy, const char *target)
{
	struct destination wanted;
	struct error unused;

	if (destination_parse(target, &wanted, &unused) < 0)
		return NULL;
	const enum port_use use = port_use_of(wanted.ports[0]);
	if (use == PORT_FOR_PROXY || text_after(wanted.name, "proxy.") ||
	    is_the_users_proxy(policy, &wanted))
		return PROXY;
	return use == PORT_FOR_CONTAINERS ? "it starts containers outside the sandbox" : NULL;
}

const char *access_risk(const struct policy *policy, const char *access, const char *target,
			bool is_folder)
{
	if (text_equal(access, "host"))
		return host_risk(policy, target);
	if (text_equal(access, "socket"))
		return socket_risk(target);
	return *target == '/' ? path_risk(policy, access, target, is_folder) : NULL;
}
