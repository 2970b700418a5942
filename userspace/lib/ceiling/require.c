#include "ceiling/require.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/maps.h"
#include "policy/parse/expand.h"
#include "policy/resolve/resolution.h"
#include "process/kinds.h"
#include "rules/ceiling.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"
#include "table/compile.h"

/* Without these nobody could log in and mend the list, or start a sandbox. */
static const char *const vital_folders[] = { "/bin", "/usr/bin", "/usr/local/bin" };
static const char *const vital_programs[] = { "sh",   "bash",    "dash",    "env",
					      "sudo", "cgfence", "cgfenced" };
static const char *const vital_paths[] = {
	"/usr/sbin/sshd",
	"/usr/sbin/cgfenced",
	"/usr/lib/systemd/systemd",
	HELPER_PROGRAM_PATH,
};

static const char *const run_by_users[] = { "engine", "gpg", "login", "signer", "toml" };

static int check_not_vital(const struct path_rule *rule, const char *path, struct error *error)
{
	return path_rule_covers(rule, path, false)
		       ? fail(error, -EINVAL,
			      "\"%.200s\" would keep %s from starting; name the agent alone",
			      rule->source.text, path)
		       : 0;
}

static void add_own_paths(const char *prefix, struct strlist *paths)
{
	strlist_adopt(paths, xasprintf("%s/bin/cgfence", prefix));
	strlist_adopt(paths, xasprintf("%s/bin/cgfenced", prefix));
	for (size_t i = 0; i < COUNT_OF(run_by_users); i++)
		strlist_adopt(paths,
			      xasprintf("%s/libexec/cgfence/cgfence-%s", prefix, run_by_users[i]));
	for (enum helper_kind kind = 0; kind < HELPER_KIND_COUNT; kind++)
		strlist_adopt(paths, xasprintf("%s/libexec/cgfence/%s", prefix, helper_name(kind)));
}

/* Where this program is installed, which may be neither /usr nor /usr/local. */
static void add_installed_paths(struct strlist *paths)
{
	char own[PATH_MAX] = { 0 };

	if (readlink("/proc/self/exe", own, sizeof(own) - 1) < 0)
		return;
	char *rest = strstr(own, "/bin/cgfence") ?: strstr(own, "/libexec/cgfence/");
	if (!rest)
		return;
	*rest = '\0';
	add_own_paths(own, paths);
}

static int check_harmless(const struct path_rule *rule, struct error *error)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	int result = 0;

	for (size_t i = 0; i < COUNT_OF(vital_programs); i++)
		for (size_t j = 0; j < COUNT_OF(vital_folders); j++)
			strlist_adopt(&paths,
				      xasprintf("%s/%s", vital_folders[j], vital_programs[i]));
	for (size_t i = 0; i < COUNT_OF(vital_paths); i++)
		strlist_add(&paths, vital_paths[i]);
	add_own_paths("/usr", &paths);
	add_own_paths("/usr/local", &paths);
	add_installed_paths(&paths);
	FOR_EACH(path, &paths)
		result = result ?: check_not_vital(rule, *path, error);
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
	ret->source = (struct rule_source){ xstrdup(text), xstrdup("require"), NULL, SOURCE_FILE };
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
	AUTO_RESOLUTION_CACHE struct resolution_cache roots = { .only_roots = true };
	AUTO(path_rule_done) struct path_rule moved = path_rule_copy(rule);
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	AUTO_FREE char *target = resolution_target(&roots, path);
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
	}
	return 0;
}

void require_add_targets(struct policy *rules)
{
	for (size_t i = 0, count = rules->paths.count; i < count; i++) {
		/* By value, as adding a rule moves the array. */
		const struct path_rule rule = rules->paths.items[i];

		add_target(rules, &rule);
	}
}

int require_compile(const struct policy *rules, const struct mounts *host, struct u32_array *ret,
		    struct error *error)
{
	AUTO_MOUNTS struct mounts mounts = { 0 };

	FOR_EACH(mount, host)
		mounts_add(&mounts, mount);
	mounts_add(&mounts, &(struct mount){ .device = DEVICE_AS_TYPED,
					     .root = (char[]){ "/" },
					     .point = (char[]){ "/" },
					     .type = (char[]){ "tmpfs" } });
	/* Pins of any format take these. */
	const int result = table_add_stage(ret, ONE_LAYER(rules), &mounts,
					   (struct stage_options){ .rows = ROWS_DENSE }, error);
	/* As if there were an enforced table, so that only what the hook tolerates is let through.
	 */
	if (result == 0)
		table_header(ret)->audit = table_header(ret)->enforced_page = 1;
	return result;
}
