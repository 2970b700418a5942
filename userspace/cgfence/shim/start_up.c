#include "cgfence/shim/start_up.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/shim/shim.h"

#define LARGEST_FILE (16 << 20)
#define MARK " # cgfence shim"
#define SH_LINE "export PATH=\"$HOME" SHIMS_DIR ":$PATH\"" MARK
#define FISH_LINE "set -gx PATH \"$HOME" SHIMS_DIR "\" $PATH" MARK

/* Any of them can put another folder first, so each that exists gets the line. */
static const struct start_up {
	const char *variable, *folder, *name; /* the variable replaces the home and the folder */
	const char *made_for;                 /* the shell for which a missing file is made */
	const char *line;
} files[] = {
	{ NULL, "", ".profile", "", SH_LINE },
	{ NULL, "", ".bash_profile", NULL, SH_LINE },
	{ NULL, "", ".bash_login", NULL, SH_LINE },
	{ NULL, "", ".bashrc", "bash", SH_LINE },
	{ "ZDOTDIR", "", ".zprofile", "zsh", SH_LINE },
	{ "ZDOTDIR", "", ".zshrc", "zsh", SH_LINE },
	{ "XDG_CONFIG_HOME", "/.config", "fish/config.fish", "fish", FISH_LINE },
};

static bool uses_shell(const char *name)
{
	return name && (!*name || text_equal(basename(getenv("SHELL") ?: ""), name));
}

const char *start_up_line(void)
{
	return uses_shell("fish") ? FISH_LINE : SH_LINE;
}

static void rewrite(const char *text, const char *line, bool is_wanted, struct buffer *ret)
{
	while (*text) {
		const size_t length = strcspn(text, "\n");
		const size_t whole = length + (text[length] == '\n');
		const char *rest = text_after(text, line);

		if (!rest || rest + (*rest == '\r') != text + length)
			buffer_add(ret, text, whole);
		text += whole;
	}
	if (!is_wanted)
		return;
	if (ret->length && ret->data[ret->length - 1] != '\n')
		buffer_add_byte(ret, '\n');
	buffer_printf(ret, "%s\n", line);
}

/* Returns whether it changed. A link into a repository of dotfiles stays one. */
static int set_line(const char *path, const struct start_up *file, bool is_wanted)
{
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_FREE char *folder = path_parent(path);
	AUTO_BUFFER struct buffer before = { 0 };
	AUTO_BUFFER struct buffer after = { 0 };
	struct stat status = { .st_mode = 0644 };

	if (!real && (!is_wanted || !uses_shell(file->made_for)))
		return false;
	if (!real && lstat(path, &status) == 0)
		return -ENOENT;
	int result =
		real ? file_read(AT_FDCWD, real, LARGEST_FILE, &before) : folder_make(folder, 0755);
	if (result < 0)
		return result;
	if (strlen(buffer_text(&before)) != before.length)
		return -EILSEQ;
	rewrite(buffer_text(&before), file->line, is_wanted, &after);
	if (text_equal(buffer_text(&before), buffer_text(&after)))
		return false;
	if (real && (stat(real, &status) < 0 || access(real, W_OK) < 0))
		return -errno;
	if (real && !S_ISREG(status.st_mode))
		return -EINVAL;
	result = file_replace_synced(real ?: path, buffer_text(&after),
				     status.st_mode & ACCESSPERMS);
	return result ?: true;
}

void start_up_set(const char *home, bool is_wanted, struct strlist *changed,
		  struct strlist *problems)
{
	for (const struct start_up *file = files; file < files + COUNT_OF(files); file++) {
		const char *moved = file->variable ? getenv(file->variable) : NULL;
		AUTO_FREE char *path = moved && *moved == '/' ? path_join(moved, file->name)
							      : xasprintf("%s%s/%s", home,
									  file->folder, file->name);
		AUTO_FREE char *shown = path_abbreviate(path, home);
		const int result = set_line(path, file, is_wanted);

		if (result > 0)
			strlist_add(changed, shown);
		else if (result < 0)
			strlist_adopt(problems,
				      xasprintf("cannot change %s: %s. %s this line yourself: %s",
						shown, strerror(-result),
						is_wanted ? "End it with" : "Remove", file->line));
	}
}
