#include "cgfence/run/agent_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/tree.h"

/* A sandbox may be at work in these folders, so no link is followed. */
static int make_folder(int parent, const char *name)
{
	if (parent < 0)
		return parent;
	if (mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
		return -errno;
	return tree_open(parent, name, O_PATH | O_DIRECTORY);
}

int pair_link(const struct pair *pair, const char *name)
{
	AUTO_FREE char *target = path_join(pair->real, name);
	AUTO_NODE struct node node = { 0 };

	if (symlinkat(target, pair->own, name) == 0)
		return 0;
	if (errno != EEXIST)
		return -errno;
	const int result = node_read(pair->own, name, &node);
	if (result < 0 || text_equal(node.link, target))
		return result;
	if (unlinkat(pair->own, name, S_ISDIR(node.mode) ? AT_REMOVEDIR : 0) < 0)
		return errno == ENOTEMPTY ? -EEXIST : -errno;
	return symlinkat(target, pair->own, name) < 0 ? -errno : 0;
}

int pair_link_entries(const struct pair *pair,
		      bool (*is_wanted)(const struct pair *pair, const char *name))
{
	AUTO_DIR DIR *folder = opendir(pair->real);
	int result = pair->own < 0 ? pair->own : 0;

	for (const struct dirent *entry; result == 0 && folder && (entry = tree_next(folder));)
		if (is_wanted(pair, entry->d_name))
			result = pair_link(pair, entry->d_name);
	return result;
}

struct pair pair_beneath(const struct pair *parent, const char *name)
{
	return (struct pair){ parent->rules, path_join(parent->real, name),
			      make_folder(parent->own, name) };
}

struct pair pair_open(struct rule_stack rules, const char *real, const char *agent)
{
	AUTO_CLOSE int state = tree_open_root(rules.policy->state);
	AUTO_CLOSE int agents = make_folder(state, "agents");

	return (struct pair){ rules, xstrdup(real), make_folder(agents, agent) };
}

int pair_write(const struct pair *pair, const char *name, const char *text)
{
	if (pair->own < 0)
		return pair->own;
	AUTO_FREE char *draft = xasprintf(".cgfence-%08x", arc4random());
	AUTO_CLOSE int fd = openat(pair->own, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int result = fd < 0 ? -errno : fd_write_all(fd, text, strlen(text));

	if (result == 0 && renameat(pair->own, draft, pair->own, name) < 0)
		result = -errno;
	if (result < 0)
		unlinkat(pair->own, draft, 0);
	return result;
}

void pair_done(struct pair *pair)
{
	free(pair->real);
	close_fd(&pair->own);
}

char *agent_folder_path(const struct policy *policy, const char *agent)
{
	return policy->state ? xasprintf("%s/agents/%s", policy->state, agent) : NULL;
}

bool agent_folder_recall(const char *variable)
{
	AUTO_FREE char *saved = xasprintf(OUTER_PREFIX "%s", variable);
	const char *outer = getenv(saved);

	if (!outer || !strstr(getenv(variable) ?: "", "/agents/"))
		return false;
	if (*outer)
		setenv(variable, outer, true);
	else
		unsetenv(variable);
	unsetenv(saved);
	return true;
}
