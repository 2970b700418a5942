#include "cgfence/options/policy_spec.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/client/neighbours.h"
#include "cgfence/options/proxies.h"
#include "cgfence/run/confinement.h"
#include "cgfence/run/scratch.h"
#include "policy/resolve/state.h"
#include "rules/validate.h"

char *own_home(void)
{
	const char *home = getenv("HOME");

	if (home && *home == '/')
		return xstrdup(home);
	const struct passwd *user = getpwuid(getuid());
	return xstrdup(user && *user->pw_dir == '/' ? user->pw_dir : "/");
}

int path_from_argument(const char *argument, const char *home, char **ret, struct error *error)
{
	const char *in_home = path_beneath(argument, "~");

	if (in_home || *argument == '/') {
		*ret = in_home ? xasprintf("%s%s", home, in_home) : xstrdup(argument);
		return 0;
	}
	AUTO_FREE char *here = getcwd(NULL, 0);
	if (!here)
		return fail_errno(error,
				  "cannot tell the current folder; change to one that exists");
	argument = text_after(argument, "./") ?: argument;
	*ret = text_equal(argument, ".") || !*argument
		       ? TAKE(here)
		       : xasprintf("%s/%s", text_equal(here, "/") ? "" : here, argument);
	return 0;
}

static int add_path(struct strlist *list, const char *argument, const char *home,
		    struct error *error)
{
	char *path = NULL;
	const int result = path_from_argument(argument, home, &path, error);

	if (result == 0)
		strlist_adopt(list, path);
	return result;
}

/* The text is not repeated, since it may be a secret that the shell has put in. */
static int add_variable(struct strlist *list, const char *name, struct error *error)
{
	if (strpbrk(name, "=$/\\ *?:"))
		return fail(error, -EINVAL,
			    "--env takes one variable's name alone, like CI. To give it a value, "
			    "write NAME=VALUE before `cgfence`.");
	strlist_add(list, name);
	return 0;
}

int spec_add_policy(struct policy_spec *spec, const char *argument, struct error *error)
{
	const char *ending = strrchr(argument, '.');

	if (strchr(argument, '/') || text_equal(ending, ".yaml") || text_equal(ending, ".yml"))
		return add_path(&spec->policies, argument, spec->home, error);
	strlist_add(&spec->policies, argument);
	return 0;
}

int spec_from_arguments(const struct arguments *arguments, uid_t uid, const char *home,
			struct policy_spec *ret, struct error *error)
{
	int result = path_from_argument(option_value(arguments, OPTION_WORKSPACE) ?: ".", home,
					&ret->workspace, error);

	if (!option_given(arguments, OPTION_WORKSPACE))
		ret->entered_as = get_current_dir_name();
	ret->uid = uid;
	ret->find_neighbours = neighbours_find;
	ret->home = xstrdup(home);
	ret->audit = option_given(arguments, OPTION_AUDIT);
	ret->private_home = option_given(arguments, OPTION_PRIVATE_HOME);
	/* A sandbox can pass on only its own. */
	const char *state = getenv(STATE_VARIABLE);
	if (path_is_normal(state) && self_is_confined())
		ret->state = xstrdup(state);
	FOR_EACH(policy, &arguments->values[OPTION_POLICY])
		result = result ?: spec_add_policy(ret, *policy, error);
	FOR_EACH(path, &arguments->values[OPTION_READ])
		result = result ?: add_path(&ret->read, *path, home, error);
	FOR_EACH(path, &arguments->values[OPTION_WRITE])
		result = result ?: add_path(&ret->write, *path, home, error);
	FOR_EACH(path, &arguments->values[OPTION_LIST])
		result = result ?: add_path(&ret->list, *path, home, error);
	FOR_EACH(path, &arguments->values[OPTION_SOCKET])
		if (**path == '@')
			strlist_add(&ret->sockets, *path);
		else
			result = result ?: add_path(&ret->sockets, *path, home, error);
	FOR_EACH(name, &arguments->values[OPTION_ENV])
		result = result ?: add_variable(&ret->env_keep, *name, error);
	strlist_add_all(&ret->hosts, &arguments->values[OPTION_HOST]);
	strlist_add_all(&ret->listen, &arguments->values[OPTION_LISTEN]);
	strlist_add_all(&ret->without, &arguments->values[OPTION_WITHOUT]);
	proxies_of_environment(&ret->proxies);
	for (char **variable = environ; variable && *variable; variable++)
		if (strchr(*variable, '='))
			strlist_add(&ret->environment, *variable);
	return result;
}

int spec_for_trial(const struct arguments *arguments, struct policy_spec *ret, struct error *error)
{
	AUTO_FREE char *home = own_home();

	ret->tmp = xstrdup(SCRATCH_TEMPLATE);
	const int result = spec_from_arguments(arguments, getuid(), home, ret, error);
	/* A trial needs no daemon. */
	ret->find_neighbours = NULL;
	return result;
}

int spec_check_workspace(const struct arguments *arguments, const struct policy_spec *spec,
			 struct error *error)
{
	if (option_given(arguments, OPTION_WORKSPACE))
		return 0;
	AUTO_FREE char *home = realpath(spec->home, NULL);
	if (!path_beneath(home ?: spec->home, spec->workspace))
		return 0;
	AUTO_FREE char *word = text_for_shell(spec->workspace);
	return fail(error, -EINVAL,
		    "the workspace would be %s, which opens the whole home folder to changes. "
		    "Change to a project's folder, or say that you mean it: --workspace %s",
		    spec->workspace, word);
}

int spec_resolve(struct policy_spec *spec, struct policy *ret, struct strlist *notes,
		 struct error *error)
{
	return policy_resolve(spec, ret, notes, error);
}
