#include "ceiling/require.h"

#include <string.h>

#include "ceiling/ceiling.h"
#include "cgfence/maps.h"
#include "policy/cite.h"
#include "policy/expand.h"
#include "policy/pattern.h"
#include "policy/route.h"
#include "table/compile.h"
#include "util/text.h"

/* Without these nobody could log in and mend the list, or start a sandbox. */
static const char *const vital_folders[] = { "/bin", "/usr/bin", "/usr/local/bin" };
static const char *const vital_programs[] = { "sh",   "bash",    "dash",    "env",
					      "sudo", "cgfence", "cgfenced" };
static const char *const vital_paths[] = {
	"/usr/sbin/sshd",
	"/usr/sbin/cgfenced",
	"/usr/lib/systemd/systemd",
	"/usr/libexec/cgfence/cgfence-ceiling",
	"/usr/libexec/cgfence/cgfence-fetch",
	"/usr/local/libexec/cgfence/cgfence-ceiling",
	"/usr/local/libexec/cgfence/cgfence-fetch",
};

static int check_not_vital(const struct path_rule *rule, const char *path, struct error *error)
{
	return path_rule_covers(rule, path, false)
		       ? fail(error, -EINVAL,
			      "\"%.200s\" would keep %s from starting; name the agent alone",
			      rule->source.text, path)
		       : 0;
}

static int check_harmless(const struct path_rule *rule, struct error *error)
{
	int result = 0;

	for (size_t i = 0; i < COUNT_OF(vital_folders) * COUNT_OF(vital_programs); i++) {
		AUTO_FREE char *path =
			xasprintf("%s/%s", vital_folders[i % COUNT_OF(vital_folders)],
				  vital_programs[i / COUNT_OF(vital_folders)]);

		result = result ?: check_not_vital(rule, path, error);
	}
	for (size_t i = 0; i < COUNT_OF(vital_paths); i++)
		result = result ?: check_not_vital(rule, vital_paths[i], error);
	return result;
}

/* Homes can be anywhere, so ~ stands for any folder. */
static int rule_of(const char *text, struct path_rule *ret, struct error *error)
{
	const struct variables none = variables_for_checking("");
	const char *in_home = text_after(text, "~/");
	const bool is_name = !strchr(text, '/');

	if (strstr(text, "${") || text_equal(text, "~") || text_equal(text, ".") ||
	    (!is_name && !in_home && text[0] != '/' && !ceiling_text_is_anywhere(text)))
		return fail(error, -EINVAL,
			    "\"%.200s\" names no program; write its name alone, or a path that "
			    "starts with /, ~/ or **/ and has no variable",
			    text);
	AUTO_FREE char *full = xasprintf("%s%s", text[0] == '/' ? "" : "/**/", in_home ?: text);
	ret->files_only = is_name;
	ret->source = (struct rule_source){ xstrdup(text), xstrdup("require"), NULL };
	return expand_pattern(&none, full, &ret->pattern, error) ?: check_harmless(ret, error);
}

int require_parse_entry(struct parser *parser, const struct key *key, const struct node *value,
			struct strlist *list)
{
	AUTO(path_rule_done) struct path_rule rule = { 0 };
	const int result =
		expect_word(parser, key, value)
			?: blame_node(parser, value, rule_of(value->text, &rule, parser->error));

	if (result < 0)
		return result;
	if (list->count == LIMIT_REQUIRED_PROGRAMS)
		return refuse(parser, value, "more than %d programs; merge some with *",
			      LIMIT_REQUIRED_PROGRAMS);
	strlist_add(list, value->text);
	return 0;
}

/* A user's symlink must not decide what others can start. */
static void add_target(struct policy *rules, const struct path_rule *rule)
{
	AUTO_ROUTE_CACHE struct route_cache roots = { .only_roots = true };
	AUTO(path_rule_done) struct path_rule moved = path_rule_copy(rule);
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	AUTO_FREE char *target = route_target(&roots, path);
	struct error unused;

	free(moved.pattern);
	moved.pattern = pattern_join(target, rest);
	if (!text_equal(path, target) && pattern_is_valid(moved.pattern) &&
	    check_harmless(&moved, &unused) == 0)
		ARRAY_PUSH(&rules->paths, path_rule_copy(&moved));
}

int require_add_rules(struct policy *rules, const struct strlist *entries, bool trial,
		      struct error *error)
{
	FOR_EACH(entry, entries) {
		AUTO(path_rule_done)
		struct path_rule rule = { .kind = trial ? RULE_EXEC_ALLOW : RULE_EXEC_DENY };
		const int result = rule_of(*entry, &rule, error);

		if (result < 0)
			return result;
		ARRAY_PUSH(&rules->paths, path_rule_copy(&rule));
		add_target(rules, &rule);
	}
	return 0;
}

int require_compile(const struct policy *rules, const struct mounts *host, struct words *ret,
		    struct error *error)
{
	AUTO_MOUNTS struct mounts mounts = { 0 };

	FOR_EACH(mount, host)
		mounts_add(&mounts, mount);
	mounts_add(&mounts, &(struct mount){ .device = DEVICE_AS_TYPED,
					     .root = (char[]){ "/" },
					     .point = (char[]){ "/" },
					     .type = (char[]){ "tmpfs" } });
	const int result = table_compile(rules, &mounts, ret, error);
	/* As if there were a hard table, so that only what the hook tolerates is let through. */
	if (result == 0)
		table_header(ret)->audit = table_header(ret)->hard_page = 1;
	return result;
}
