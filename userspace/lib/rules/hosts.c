#include "rules/hosts.h"

#include <string.h>

#include "base/text.h"

#define LABEL_BYTES 63
#define METHOD_BYTES 32
#define PATTERN_BYTES 1024

bool host_name_is_valid(const char *name)
{
	if (!name || strlen(name) > HOST_NAME_BYTES)
		return false;
	for (;;) {
		const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

		if (!length || length > LABEL_BYTES)
			return false;
		if (name[length] != '.')
			return !name[length] && strspn(name, "0123456789") != length;
		name += length + 1;
	}
}

bool host_pattern_is_valid(const char *pattern)
{
	return pattern && (text_equal(pattern, "*") ||
			   host_name_is_valid(text_after(pattern, "*.") ?: pattern));
}

bool host_pattern_matches(const char *pattern, const char *name)
{
	if (pattern[0] != '*')
		return text_equal(pattern, name);
	const size_t tail = strlen(pattern + 1), length = strlen(name);
	return length > tail && text_equal(name + length - tail, pattern + 1);
}

bool http_method_is_valid(const char *method)
{
	const size_t length = strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-");

	return length && length <= METHOD_BYTES && !method[length];
}

static bool is_one_word(const char *text)
{
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		if (*byte <= ' ' || *byte == 0x7f || *byte == '\\')
			return false;
	return strlen(text) <= PATTERN_BYTES;
}

/* Requests are matched once normalised, so what normalising removes could never match. */
bool http_path_pattern_is_valid(const char *pattern)
{
	AUTO_FREE char *closed = xasprintf("%s/", pattern);

	return pattern[0] == '/' && is_one_word(pattern) && !strpbrk(pattern, "#?") &&
	       !strstr(pattern, "//") && !strstr(closed, "/./") && !strstr(closed, "/../");
}

bool ref_pattern_is_valid(const char *pattern)
{
	const char *rest = text_after(pattern, "refs/");

	return rest && *rest && is_one_word(pattern) && !strstr(pattern, "//") &&
	       !strstr(pattern, "..");
}

struct host_rule host_rule_copy(const struct host_rule *rule)
{
	struct host_rule copy = *rule;

	copy.name = xstrdup(rule->name);
	copy.methods = copy.paths = copy.push = (struct strlist){ 0 };
	strlist_add_all(&copy.methods, &rule->methods);
	strlist_add_all(&copy.paths, &rule->paths);
	strlist_add_all(&copy.push, &rule->push);
	copy.source = rule_source_copy(&rule->source);
	return copy;
}

void host_rule_done(struct host_rule *rule)
{
	free(TAKE(rule->name));
	strlist_done(&rule->methods);
	strlist_done(&rule->paths);
	strlist_done(&rule->push);
	rule_source_done(&rule->source);
}

struct secret_rule secret_rule_copy(const struct secret_rule *rule)
{
	return (struct secret_rule){
		.env = xstrdup(rule->env),
		.name = xstrdup(rule->name),
		.ports = rule->ports,
		.source = rule_source_copy(&rule->source),
	};
}

void secret_rule_done(struct secret_rule *rule)
{
	free(TAKE(rule->env));
	free(TAKE(rule->name));
	rule_source_done(&rule->source);
}

bool host_rule_limits_requests(const struct host_rule *rule)
{
	return rule->methods.count || rule->paths.count || rule->limits_push;
}

static bool has_port(struct port_range ports, uint16_t port)
{
	return !port || (port >= ports.first && port <= ports.last);
}

bool host_rule_covers(const struct host_rule *rule, const char *name, uint16_t port, uint64_t now)
{
	return has_port(rule->ports, port) && (!rule->expires || now < rule->expires) &&
	       host_pattern_matches(rule->name, name);
}

const struct host_rule *find_host_rule(const struct policy *policy, const char *name, uint16_t port,
				       uint64_t now)
{
	const struct host_rule *allowing = NULL;

	FOR_EACH(rule, &policy->hosts) {
		if (!host_rule_covers(rule, name, port, now))
			continue;
		if (rule->deny)
			return rule;
		allowing = allowing ?: rule;
	}
	return allowing;
}

bool secret_covers(const struct secret_rule *secret, const char *name, uint16_t port)
{
	return has_port(secret->ports, port) && host_pattern_matches(secret->name, name);
}

bool policy_inspects(const struct policy *policy)
{
	FOR_EACH(rule, &policy->hosts)
		if (host_rule_limits_requests(rule))
			return true;
	return policy->secrets.count > 0;
}
