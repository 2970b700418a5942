#include "rules/pattern.h"
#include "rules/policy.h"

bool path_rule_is_pattern(const struct path_rule *rule)
{
	return rule->except.count ||
	       (rule->pattern[0] == '/' && pattern_has_wildcard(rule->pattern));
}

const char *rule_kind_name(enum rule_kind kind)
{
	static const char *const names[RULE_KIND_COUNT] = {
		[RULE_READ] = "read",
		[RULE_WRITE] = "write",
		[RULE_SOCKET] = "socket",
		[RULE_PROTECT] = "protect",
		[RULE_DENY] = "deny",
		[RULE_HIDE] = "hide",
		[RULE_EXEC_ALLOW] = "exec.allow",
		[RULE_EXEC_DENY] = "exec.deny",
		[RULE_PROTECT_SPECIAL] = "protect",
		[RULE_PROTECT_UNLESS_MADE] = "protect",
		[RULE_PROTECT_LINKED] = "protect",
		[RULE_REPORT] = "report",
		[RULE_REPORT_LINKS] = "report",
		[RULE_REPORT_GIT] = "report",
	};

	return names[kind];
}

const char *rule_kind_variant(enum rule_kind kind)
{
	static const char *const variants[RULE_KIND_COUNT] = {
		[RULE_PROTECT_SPECIAL] = "special", [RULE_PROTECT_UNLESS_MADE] = "unless_made",
		[RULE_PROTECT_LINKED] = "linked",   [RULE_REPORT_LINKS] = "link",
		[RULE_REPORT_GIT] = "git",
	};

	return variants[kind];
}
