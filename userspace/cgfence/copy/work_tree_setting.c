/* Makes core.worktree, in the settings of a new copy, name the copy's files. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/copier.h"
#include "policy/gitconfig.h"

#define CONFIG_BYTES (16 << 20)

bool checkout_names_work_tree(const struct repository *real)
{
	AUTO_FREE char *shared = path_join(real->common, "config");
	AUTO_FREE char *own = path_join(real->git_dir, "config.worktree");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(shared, &config);
	git_config_read(own, &config);
	return git_config_get(&config, "core.worktree") ||
	       text_equal(git_config_get(&config, "core.bare"), "true");
}

/* With this extension, a work tree in the shared file would be that of every worktree. */
static bool has_settings_per_worktree(const struct repository *real)
{
	AUTO_FREE char *path = path_join(real->common, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(path, &config);
	return text_equal(git_config_get(&config, "extensions.worktreeconfig"), "true");
}

/* Only in the form in which git writes it. Any other is overruled, as the last setting wins. */
static bool is_overruled(const char *section, const char *line)
{
	return text_equal(section, "[core]") && line[strlen(line) - 1] != '\\' &&
	       (text_after(line, "\tworktree = ") || text_after(line, "\tbare = "));
}

/* `git worktree add` passes these on to the new worktree if it finds them set twice. */
static void drop_overruled(char *text, struct buffer *into)
{
	const char *section = NULL;

	for (const char *line; (line = strsep(&text, "\n"));) {
		if (line[strspn(line, " \t")] == '[')
			section = line;
		if (!*line || !is_overruled(section, line))
			buffer_printf(into, "%s\n", line);
	}
}

static int rewrite(int dir, const char *name, const char *settings)
{
	AUTO_BUFFER struct buffer before = { 0 };
	AUTO_BUFFER struct buffer after = { 0 };
	const int result = tree_read_file(dir, name, CONFIG_BYTES, &before);

	if (result < 0)
		return tree_is_missing(result) ? 0 : result;
	drop_overruled(before.data, &after);
	buffer_add_text(&after, settings);
	AUTO_CLOSE int fd = tree_open(dir, name, O_WRONLY | O_TRUNC | O_NONBLOCK);
	return fd < 0 ? fd : fd_write_all(fd, after.data, after.length);
}

static int write_settings(int git_dir, bool only_own, const char *settings)
{
	if (only_own && mknodat(git_dir, "config.worktree", S_IFREG | 0644, 0) < 0 &&
	    errno != EEXIST)
		return -errno;
	const int result = rewrite(git_dir, "config.worktree", settings);
	return result < 0 || only_own ? result : rewrite(git_dir, "config", settings);
}

int checkout_set_work_tree(struct copier *copier, int to, const struct repository *repository)
{
	const struct copy_mapping *copy_mapping = &copier->copy->copy_mapping;
	AUTO_FREE char *top = xasprintf("%s%s", copy_mapping->to,
					path_beneath(repository->top, copy_mapping->from));
	AUTO_CLOSE int git_dir = tree_open(to, repository->copied, O_PATH | O_DIRECTORY);
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, "[core]\n\tbare = false\n\tworktree = \"");
	for (const char *at = top; *at; at++)
		buffer_printf(&text, "%s%c", strchr("\\\"\n", *at) ? "\\" : "",
			      *at == '\n' ? 'n' : *at);
	buffer_add_text(&text, "\"\n");
	errno = -write_settings(git_dir, has_settings_per_worktree(repository), text.data);
	return errno ? fail_errno(copier->error, "cannot write the settings in %s/%s",
				  copy_mapping->to, repository->copied)
		     : 0;
}
