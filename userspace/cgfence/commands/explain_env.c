#include "cgfence/commands/explain_env.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/variables.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/proxies.h"
#include "cgfence/view/output.h"
#include "policy/env_files.h"
#include "policy/environment.h"
#include "rules/pattern.h"

/* `rule` is NULL for what is allowed. */
static void print_verdict(const struct policy *policy, const char *name, const char *rule,
			  const char *why, bool as_json)
{
	if (as_json) {
		json_auto_t *line =
			json_pack("{s:b,s:s,s:s,s:o,s:o,s:s?,s:o}", "allowed", !rule, "verdict",
				  rule ? "denied" : "allowed", "op", "env", "target",
				  json_from_bytes(name), "rule", json_from_bytes(rule), "why", why,
				  "policy", json_from_bytes(policy->name));

		print_json(line);
		return;
	}
	print_styled(rule ? STYLE_BAD : STYLE_GOOD, rule ? "Dropped:" : "Allowed:");
	print_line(" env %s", name);
	if (why)
		print_line("  Why:    %s", why);
	if (rule)
		print_line("  Rule:   %s", rule);
}

/* Returns whether it is dropped. */
static bool explain_entry(const struct policy *policy, char *const *inherited, const char *entry,
			  bool shows_allowed, bool as_json)
{
	AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
	const bool is_secret = policy_has_stand_in(policy, name);
	const char *item = is_secret ? NULL : policy_drops_variable(policy, inherited, entry);
	AUTO_FREE char *rule = item ? xasprintf("drop %s", item) : NULL;

	if (!item && proxy_is_withheld(policy, entry)) {
		print_verdict(policy, name, ORIGIN_BUILT_IN,
			      "it names a proxy that the sandbox cannot reach", as_json);
		return true;
	}
	if (item)
		print_verdict(policy, name, rule, env_drop_reason(item), as_json);
	else if (shows_allowed)
		print_verdict(policy, name, NULL, is_secret ? "the sandbox gets a stand-in" : NULL,
			      as_json);
	return item != NULL;
}

int explain_variables(const struct policy *policy, const char *pattern, bool as_json)
{
	AUTO_STRLIST struct strlist inherited = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	struct error error;
	bool any_dropped = false;

	if (!*pattern || strpbrk(pattern, "=$/\\"))
		return complain(EXIT_NO_ANSWER, "`env` takes a variable's name alone, like CI.");
	if (env_files_read(policy, environ, &inherited, &notes, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	remark_notes(&notes);
	if (!pattern_has_wildcard(pattern)) {
		AUTO_FREE char *entry =
			xasprintf("%s=%s", pattern, variables_get(&inherited, pattern) ?: "");

		return explain_entry(policy, inherited.items, entry, true, as_json) ? EXIT_NO
										    : EXIT_YES;
	}
	for (char *const *entry = inherited.items; *entry; entry++) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

		if (pattern_name_matches(pattern, name))
			any_dropped |=
				explain_entry(policy, inherited.items, *entry, false, as_json);
	}
	if (!any_dropped)
		print_verdict(policy, pattern, NULL, "no such variable is dropped", as_json);
	return any_dropped ? EXIT_NO : EXIT_YES;
}
