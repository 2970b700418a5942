/* The remotes of the workspace's own repository. */
#include "base/text.h"
#include "policy/remotes.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"

/* The folder with the config of the workspace's own repository, or NULL. */
static char *find_common(struct policy_resolver *resolver)
{
	const struct strlist *stores = &resolver->sets[SET_GIT_STORE];
	AUTO_FREE char *common =
		place_join(resolver->policy.original ?: resolver->policy.workspace, ".git");

	if (stores->count) {
		free(common);
		common = xstrdup(stores->items[0]);
	}
	AUTO_FREE char *config = place_join(common, "config");
	AUTO_FREE char *real = resolution_target(&resolver->cache, config);
	struct stat status;
	const bool is_users =
		lstat(config, &status) == 0 && status.st_uid == resolver->request->uid;

	return is_users && text_equal(real, config) ? TAKE(common) : NULL;
}

/* Through the resolver, which keeps them for `reload`. */
static void find_git_variables(struct policy_resolver *resolver, struct strlist *ret)
{
	static const char *const names[] = { "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL",
					     "GIT_CONFIG_SYSTEM" };
	struct error unset;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *text = xasprintf("%s=${env:%s}", names[i], names[i]);
		char *entry = NULL;

		if (expand_value(&resolver->variables, text, &entry, &unset) == 0)
			strlist_adopt(ret, entry);
	}
}

bool resolver_read_remotes(struct policy_resolver *resolver, struct remotes *ret)
{
	AUTO_FREE char *common = find_common(resolver);
	AUTO_STRLIST struct strlist variables = { 0 };

	if (!common)
		return false;
	find_git_variables(resolver, &variables);
	remotes_read(common, resolver->policy.home, &variables, ret);
	return repository_may_be_planted(common, resolver->policy.home);
}
