#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/state/state.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/state.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define MOST_LINKS 1024

/* A folder of the user's, and the one in the state that stands in for it. */
struct move {
	const char *variable;
	const char *usual; /* in the home */
	const char *inner;
};

static const struct move moves[] = {
	{ "XDG_CACHE_HOME", "/.cache", STATE_CACHE },
	{ "XDG_STATE_HOME", "/.local/state", STATE_STATE },
	{ "HOME", "", STATE_HOME },
};

static char *real_folder(const struct policy *policy, const struct move *move)
{
	const char *given = *move->usual ? getenv(move->variable) : NULL;
	AUTO_FREE char *usual = xasprintf("%s%s", policy->home, move->usual);

	return realpath(given && *given == '/' ? given : usual, NULL);
}

/* In a private home, an agent starts afresh. */
static bool is_an_agents(const struct path_rule *rule)
{
	const char *file = basename(rule->source.origin);
	AUTO_FREE char *name = xstrndup(file, strcspn(file, "."));

	return agent_of_preset(name);
}

static bool is_seeded(const struct policy *policy, const char *path)
{
	FOR_EACH(cache, &policy->caches)
		if (path_beneath(cache->from, path) || path_beneath(path, cache->from))
			return true;
	return false;
}

/* As the rule writes it if it can be, since a dotfile is often a link to another name. */
static char *granted_path(const struct policy *policy, const struct path_rule *rule,
			  const struct move *move)
{
	const char *written = text_after(rule->source.text, "~/");
	const char *rest;

	if (rule->kind > RULE_WRITE || rule->source.kind == SOURCE_BUILT_IN ||
	    path_rule_is_folder_only(rule) || (!*move->usual && is_an_agents(rule)))
		return NULL;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	if (*rest || strstr(path, "/cgfence/"))
		return NULL;
	if (!*move->usual && written && !strstr(written, "${") && !strstr(written, ".."))
		return xasprintf("%s/%s", policy->home, written);
	return TAKE(path);
}

static void want(json_t *wanted, const struct move *move, const char *real, const char *path)
{
	const char *rest = path_beneath(path, real);
	AUTO_FREE char *name = xasprintf("%s%s", move->inner + 1, rest ?: "");

	if (rest && *rest && json_object_size(wanted) < MOST_LINKS && access(path, F_OK) == 0)
		json_object_set_new(wanted, name, json_from_bytes(path));
}

static void want_all(json_t *wanted, const struct move *move, const char *real)
{
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, real);

	for (const struct dirent *entry; folder && (entry = tree_next(folder));) {
		AUTO_FREE char *path = path_join(real, entry->d_name);

		want(wanted, move, real, path);
	}
}

static void find_wanted(const struct policy *policy, const struct move *move, json_t *wanted)
{
	AUTO_FREE char *setting = xasprintf("%s=%s%s", move->variable, policy->state, move->inner);
	AUTO_FREE char *real = real_folder(policy, move);

	if (!real || !strlist_has(&policy->env_set, setting))
		return;
	FOR_EACH(rule, &policy->paths) {
		AUTO_FREE char *path = granted_path(policy, rule, move);

		if (!path || (rule->kind == RULE_READ && is_seeded(policy, path)))
			continue;
		if (*move->usual && rule->kind == RULE_WRITE && text_equal(path, real))
			want_all(wanted, move, real);
		want(wanted, move, real, path);
	}
}

static bool lies_beneath_another(const json_t *wanted, const char *name)
{
	AUTO_FREE char *above = xstrdup(name);

	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (json_object_get(wanted, above))
			return true;
	}
	return false;
}

static void remove_link(int state, const char *name, const json_t *target)
{
	AUTO_FREE char *expected = json_to_bytes(target);
	char found[PATH_MAX] = "";
	const char *last;
	AUTO_CLOSE int folder = tree_open_parent(state, name, &last);

	if (folder >= 0 && readlinkat(folder, last, found, sizeof(found) - 1) > 0 &&
	    text_equal(found, expected))
		unlinkat(folder, last, 0);
}

/* What a sandbox has put at that name stays. */
static void make_link(int state, const char *name, const json_t *target)
{
	AUTO_FREE char *path = json_to_bytes(target);
	AUTO_FREE char *parent = path_parent(name);
	AUTO_CLOSE int folder = state_open_folder(state, parent);

	unlinkat(folder, basename(name), AT_REMOVEDIR);
	const int ignored = symlinkat(path, folder, basename(name));
	(void)ignored;
}

void links_update(const struct policy *policy, int state, json_t *record)
{
	json_auto_t *wanted = json_object();
	const char *name;
	json_t *target;

	for (size_t i = 0; i < COUNT_OF(moves); i++)
		find_wanted(policy, &moves[i], wanted);
	json_object_foreach(json_object_get(record, "links"), name, target)
		if (!json_equal(json_object_get(wanted, name), target))
			remove_link(state, name, target);
	json_object_foreach(wanted, name, target)
		if (!lies_beneath_another(wanted, name))
			make_link(state, name, target);
	json_object_set(record, "links", wanted);
}
