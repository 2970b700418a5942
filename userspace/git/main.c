/*
 * The `git` that comes first on a sandbox's PATH. Commands that can change a protected file go on
 * to cgfence-git-run. The others are the frequent ones, and pay only for this exec.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/wrapper_variables.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

/* Built into git, so no alias can take these names. */
static const char *const plain_commands[] = {
	"add",          "blame",       "cat-file",     "check-attr", "check-ignore", "commit",
	"commit-tree",  "describe",    "diff",         "diff-files", "diff-index",   "diff-tree",
	"for-each-ref", "grep",        "hash-object",  "help",       "log",          "ls-files",
	"ls-remote",    "ls-tree",     "merge-base",   "rev-list",   "rev-parse",    "shortlog",
	"show",         "show-ref",    "status",       "tag",        "symbolic-ref", "update-index",
	"update-ref",   "upload-pack", "receive-pack", "var",        "version",      "write-tree",
};

static const char *const options_with_values[] = {
	"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source",
};

static bool is_among(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(word, words[i]))
			return true;
	return false;
}

static bool is_plain(char *const *words)
{
	for (; *words && **words == '-'; words++)
		if (words[1] &&
		    is_among(*words, options_with_values, COUNT_OF(options_with_values)))
			words++;
	return !*words || is_among(*words, plain_commands, COUNT_OF(plain_commands));
}

/* Also takes this program off PATH, or it and another wrapper could start each other for ever. */
static char *find_real_git(const struct stat *own)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	AUTO_BUFFER struct buffer kept = { 0 };
	char *rest = folders, *real = NULL;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/git", *folder ? folder : ".");
		struct stat status;
		const bool exists = !real && stat(path, &status) == 0 && S_ISREG(status.st_mode);

		if (exists && status.st_dev == own->st_dev && status.st_ino == own->st_ino)
			continue;
		buffer_printf(&kept, ":%s", folder);
		if (exists && access(path, X_OK) == 0)
			real = TAKE(path);
	}
	if (real)
		setenv("PATH", kept.data + 1, true);
	return real;
}

int main(int argc, char **argv)
{
	char self[PATH_MAX] = "";
	struct stat own;

	if (argc < 1 || readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 ||
	    stat(self, &own) < 0) {
		perror("cgfence: git cannot find its own program");
		return EXIT_CANNOT_EXECUTE;
	}
	AUTO_FREE char *real = find_real_git(&own);
	if (!real) {
		fputs("cgfence: git: command not found\n", stderr);
		return EXIT_NOT_FOUND;
	}
	AUTO_FREE char *program = is_plain(argv + 1) ? xstrdup(real) : xasprintf("%s-run", self);
	if (getenv(HUSKY_MARK) && text_equal(getenv(HUSKY_VARIABLE), "0"))
		unsetenv(HUSKY_VARIABLE);
	unsetenv(HUSKY_MARK);
	argv[0] = real;
	execv(program, argv);
	const int code = errno;
	AUTO_FREE char *shown = text_for_terminal(program);
	fprintf(stderr, "cgfence: %s: %s\n", shown, strerror(code));
	return EXIT_CANNOT_EXECUTE;
}
