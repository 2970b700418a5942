#include "rules/verdicts.h"

#include "rules/find_rule.h"
#include "rules/pattern.h"

typedef bool judge(const struct policy *layer, const char *path, bool is_folder);

static bool lets_read(const struct policy *layer, const char *path, bool is_folder)
{
	return ((layer->unlisted & UNLISTED_READ) ||
		find_path_rule(layer, RULE_READ, path, is_folder) ||
		find_path_rule(layer, RULE_WRITE, path, is_folder)) &&
	       !find_path_rule(layer, RULE_DENY, path, is_folder) &&
	       !find_path_rule(layer, RULE_HIDE, path, is_folder);
}

static bool lets_write(const struct policy *layer, const char *path, bool is_folder)
{
	return ((layer->unlisted & UNLISTED_WRITE) ||
		find_path_rule(layer, RULE_WRITE, path, is_folder)) &&
	       lets_read(layer, path, is_folder) &&
	       !find_path_rule(layer, RULE_PROTECT, path, is_folder);
}

static bool lets_run(const struct policy *layer, const char *path, bool is_folder)
{
	return lets_read(layer, path, is_folder) &&
	       !find_path_rule(layer, RULE_EXEC_DENY, path, is_folder) &&
	       (!layer->exec_listed || find_path_rule(layer, RULE_EXEC_ALLOW, path, is_folder));
}

static bool reaches_beneath(const char *pattern, const char *folder)
{
	AUTO_STRLIST struct strlist tails = { 0 };

	if (pattern[0] == '/' && !pattern_covers(pattern, folder))
		pattern_remainders(pattern, folder, &tails);
	return tails.count > 0;
}

static bool is_uniform(const struct policy *layer, const char *folder, UNUSED bool is_folder)
{
	FOR_EACH(rule, &layer->paths) {
		if ((rule->kind == RULE_DENY || rule->kind == RULE_HIDE) &&
		    reaches_beneath(rule->pattern, folder))
			return false;
		FOR_EACH(except, &rule->except)
			if (rule->kind <= RULE_WRITE && reaches_beneath(*except, folder))
				return false;
	}
	return true;
}

static bool all_agree(struct rule_stack rules, judge *lets, const char *path, bool is_folder)
{
	FOR_EACH_CEILING(ceiling, rules.ceilings)
	{
		if (!ceiling->audit && !lets(ceiling, path, is_folder))
			return false;
	}
	return lets(rules.policy, path, is_folder);
}

bool rules_let_read(struct rule_stack rules, const char *path, bool is_folder)
{
	return all_agree(rules, lets_read, path, is_folder);
}

bool rules_let_write(struct rule_stack rules, const char *path, bool is_folder)
{
	return all_agree(rules, lets_write, path, is_folder);
}

bool rules_let_run(struct rule_stack rules, const char *program)
{
	return all_agree(rules, lets_run, program, false);
}

bool rules_vary_beneath(struct rule_stack rules, const char *folder)
{
	return !all_agree(rules, is_uniform, folder, true);
}
