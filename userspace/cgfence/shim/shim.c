#include "cgfence/shim/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/run/script.h"
#include "policy/resolve/agent.h"

#define SHIM_START "#!/bin/sh\n# cgfence shim, format "

int shim_write(const char *path, const char *program, const struct strlist *flags,
	       struct error *error)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *shims = path_parent(path);
	AUTO_FREE char *installed_in = path_parent(program);
	AUTO_BUFFER struct buffer script = { 0 };

	if (!self)
		return fail_errno(error, "cannot tell where cgfence is installed");
	buffer_add_text(&script, SHIM_START "1. Change it with `cgfence shim`.\n"
					    "# An editor's PATH may lack the agent.\nagent=");
	script_add_quoted(&script, installed_in);
	buffer_add_text(&script,
			"\ncase :$PATH: in *:\"$agent\":*) ;; *) PATH=$PATH:$agent ;; esac\n"
			"export PATH\nexec ");
	script_add_quoted(&script, self);
	buffer_add_text(&script, " " SHIM_ENTRY " ");
	FOR_EACH(flag, flags) {
		script_add_quoted(&script, *flag);
		buffer_add_byte(&script, ' ');
	}
	buffer_add_text(&script, "-- ");
	script_add_quoted(&script, basename(path));
	buffer_add_text(&script, " \"$@\"\n");

	const int result = folder_make(shims, 0755) ?: file_replace(path, script.data, 0755);
	return result < 0 ? fail(error, result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

bool shim_is_at(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[sizeof(SHIM_START)] = "";

	return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 && text_equal(start, SHIM_START);
}

char *shim_real_program(const char *name)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *found = program_on_path(name, folder);

		if (found && !shim_is_at(found))
			return TAKE(found);
	}
	return NULL;
}

/* By its ending, since a sandbox may have another HOME. */
static bool is_shims_folder(const char *folder)
{
	const char *ending = strstr(folder, SHIMS_DIR);

	return text_equal(ending, SHIMS_DIR) || text_equal(ending, SHIMS_DIR "/");
}

void shims_leave_path(void)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
	AUTO_STRLIST struct strlist kept = { 0 };

	if (!strstr(folders, SHIMS_DIR))
		return;
	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
		if (!is_shims_folder(folder))
			strlist_add(&kept, folder);
	AUTO_FREE char *path = strlist_join(&kept, ":");
	/* An empty PATH would mean the current folder. */
	setenv("PATH", kept.count ? path : "/bin:/usr/bin", true);
}

/* An editor that treats the shim as a wrapper names its own copy of the agent first. */
static char *program_handed_over(const char *name, const char *word)
{
	return word && *word == '/' && text_equal(basename(word), name) && !shim_is_at(word)
		       ? program_on_path(word, NULL)
		       : NULL;
}

static bool only_asks(char *const *arguments)
{
	static const char *const questions[] = { "--version", "-v", "-V", "--help", "-h" };

	for (size_t i = 0; arguments[0] && !arguments[1] && i < COUNT_OF(questions); i++)
		if (text_equal(arguments[0], questions[i]))
			return true;
	return false;
}

int shim_command(char *const *words, bool is_confined, struct strlist *ret, struct error *error)
{
	size_t flags = 0;

	while (words[flags] && !text_equal(words[flags], "--"))
		flags++;
	if (!words[flags] || !words[flags + 1])
		return fail(error, -EINVAL, SHIM_ENTRY " is for what `cgfence shim` writes.");
	const char *name = words[flags + 1];
	char *const *arguments = words + flags + 2;

	shims_leave_path();
	AUTO_FREE char *program = program_handed_over(name, arguments[0]);
	arguments += program != NULL;
	program = program ?: shim_real_program(name);
	if (!program)
		return fail(error, -ENOENT,
			    "%s: only its shim is on PATH. Install it, or run `cgfence shim "
			    "--remove %s`.",
			    name, name);
	if (!is_confined) {
		strlist_add(ret, "run");
		for (size_t i = 0; i < flags; i++)
			strlist_add(ret, words[i]);
		/* People and editors ask from anywhere, the home included, and need no project. */
		if (only_asks(arguments)) {
			AUTO_FREE char *home = own_home();

			strlist_add(ret, "--quiet");
			strlist_adopt(ret, xasprintf("--workspace=%s" SHIMS_DIR, home));
		}
		strlist_add(ret, "--");
	}
	strlist_add(ret, program);
	for (; *arguments; arguments++)
		strlist_add(ret, *arguments);
	ARRAY_PUSH(ret, NULL);
	return 0;
}
