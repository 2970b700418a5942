#include "rules/find_rule.h"

#include "base/text.h"
#include "rules/destination.h"
#include "rules/pattern.h"

static bool is_excepted(const struct path_rule *rule, const char *path)
{
	FOR_EACH(except, &rule->except)
		if (pattern_covers(*except, path))
			return true;
	return false;
}

bool path_rule_covers(const struct path_rule *rule, const char *path, bool is_folder)
{
	if (rule->pattern[0] != '/' || path[0] != '/')
		return text_equal(rule->pattern, path);
	if (rule->files_only && is_folder)
		return false;
	const bool matches = rule->files_only || rule_reports(rule->kind)
				     ? pattern_matches(rule->pattern, path)
				     : pattern_covers(rule->pattern, path);
	return matches && !is_excepted(rule, path);
}

bool path_rule_is_folder_only(const struct path_rule *rule)
{
	FOR_EACH(except, &rule->except)
		if (text_equal(path_beneath(*except, rule->pattern), "/*"))
			return true;
	return false;
}

const struct path_rule *find_path_rule(const struct policy *policy, enum rule_kind kind,
				       const char *path, bool is_folder)
{
	FOR_EACH(rule, &policy->paths)
		if (rule->kind == kind && path_rule_covers(rule, path, is_folder))
			return rule;
	return NULL;
}

const struct path_rule *find_waypoint_rule(const struct policy *policy, const char *path)
{
	if (path[0] != '/')
		return NULL;
	FOR_EACH(rule, &policy->paths)
		if ((rule_protects(rule->kind) || rule->kind == RULE_DENY ||
		     rule->kind == RULE_HIDE) &&
		    pattern_passes(rule->pattern, path) && !is_excepted(rule, path))
			return rule;
	return NULL;
}

const struct address_rule *find_address_rule(const struct policy *policy, const uint8_t address[16],
					     uint16_t port)
{
	const struct address_rule *allowing = NULL;

	FOR_EACH(rule, &policy->addresses) {
		if (port < rule->ports.first || port > rule->ports.last ||
		    !address_within(address, rule->address, rule->prefix))
			continue;
		if (rule->deny)
			return rule;
		allowing = allowing ?: rule;
	}
	return allowing;
}

static bool is_closed(const struct policy *policy, const char *path)
{
	return find_path_rule(policy, RULE_DENY, path, false) ||
	       find_path_rule(policy, RULE_HIDE, path, false);
}

bool policy_lets_read(const struct policy *policy, const char *path)
{
	return !is_closed(policy, path) && (find_path_rule(policy, RULE_READ, path, false) ||
					    find_path_rule(policy, RULE_WRITE, path, false));
}

bool policy_lets_write(const struct policy *policy, const char *path)
{
	return find_path_rule(policy, RULE_WRITE, path, false) && !is_closed(policy, path) &&
	       !find_path_rule(policy, RULE_PROTECT, path, false);
}
