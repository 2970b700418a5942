/* A shell's wildcards that a policy takes for plain text, so that a restriction misses. */
#include <string.h>
#include <sys/stat.h>

#include "policy/warnings.h"
#include "rules/pattern.h"

/* The first {a,b} or [ab] outside a variable, or NULL. */
static char *foreign_glob(const char *text)
{
	for (const char *at = text; (at = strpbrk(at, "{[")); at++) {
		const char *end = strchr(at, *at == '{' ? '}' : ']');

		if (!end)
			continue;
		const size_t length = (size_t)(end - at) + 1;
		if (*at == '{' && at > text && at[-1] == '$')
			at = end;
		else if (*at == '[' ? length > 2
				    : memchr(at, ',', length) || memmem(at, length, "..", 2))
			return xstrndup(at, length);
	}
	return NULL;
}

/* Some frameworks name folders like app/[id]. */
static bool names_a_real_file(const struct path_rule *rule, const char *glob)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	char *found = strstr(path, glob);

	if (found)
		*strchrnul(found + strlen(glob), '/') = '\0';
	return found && lstat(path, &(struct stat){ 0 }) == 0;
}

void policy_literal_globs(const struct policy *policy, bool is_local, struct strlist *ret)
{
	FOR_EACH(rule, &policy->paths) {
		AUTO_FREE char *glob = foreign_glob(rule->source.text);

		if (!glob || !rule_restricts(rule->kind) || rule->source.kind != SOURCE_FILE ||
		    (is_local && names_a_real_file(rule, glob)))
			continue;
		AUTO_FREE char *what =
			xasprintf("has %s, which matches only those very characters; write a rule "
				  "for each %s",
				  glob, *glob == '{' ? "choice" : "character, or ? for any");
		policy_warn(ret, &rule->source, what);
	}
}
