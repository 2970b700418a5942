/* ${path_tools}: the folders of PATH, and the install trees that their programs run from. */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/tool_finder.h"
#include "policy/survey/paths.h"

/* A wrapper is short, and anything longer has only its first line read. */
#define WRAPPER_BYTES 2048
#define MOST_DEPTH 6

static void add_program(struct tool_finder *finder, const char *path, int depth);

static bool holds_programs(const char *folder)
{
	static const char *const names[] = { "bin", "sbin", "shims", "condabin", "libexec" };

	return IS_AMONG(basename(folder), names);
}

/* Whether all in it came from an installer, unlike ~/.cargo or a folder of documents. */
static bool is_install_tree(struct tool_finder *finder, const char *folder)
{
	static const char *const markers[] = { "pyvenv.cfg", "conda-meta", "release", "VERSION",
					       "autoload.php" };
	AUTO_FREE char *inside = place_join(folder, "any");
	AUTO_FREE char *checkout =
		checkout_around(&finder->resolver->cache, inside, finder->resolver->policy.home);
	bool is_marked = fnmatch("*[0-9].[0-9]*", basename(folder), 0) == 0;

	for (size_t i = 0; !is_marked && i < COUNT_OF(markers); i++) {
		AUTO_FREE char *marker = place_join(folder, markers[i]);

		is_marked = access(marker, F_OK) == 0;
	}
	return is_marked && !text_equal(checkout, folder) && !finder_is_too_wide(finder, folder) &&
	       !finder_distrusts(finder, folder);
}

static bool is_part_of_an_install(const char *name, bool is_shared_prefix)
{
	static const char *const code[] = { "lib", "lib64", "libexec", "include" };
	static const char *const more[] = { "bin",          "share",       "shims",
					    "versions",     "version",     "installs",
					    "plugins",      "tools",       "envs",
					    "toolchains",   "completions", "pyvenv.cfg",
					    "node_modules", "pyenv.d",     "rbenv.d" };

	return IS_AMONG(name, code) || (!is_shared_prefix && IS_AMONG(name, more));
}

static void add_prefix(struct tool_finder *finder, const char *prefix)
{
	const char *inner = path_beneath(prefix, finder->resolver->policy.home);
	const bool is_shared = text_equal(inner, "/.local");
	AUTO_STRLIST struct strlist names = { 0 };

	if (is_install_tree(finder, prefix))
		finder_add(finder, prefix, true);
	else if (is_shared || !finder_is_too_wide(finder, prefix))
		finder_list(finder, prefix, &names, NULL);
	FOR_EACH(name, &names) {
		AUTO_FREE char *path = place_join(prefix, *name);
		struct stat status;
		AUTO_FREE char *real = is_part_of_an_install(*name, is_shared)
					       ? finder_follow(finder, path, &status)
					       : NULL;

		if (real)
			finder_add(finder, real, S_ISDIR(status.st_mode));
	}
}

/* An interpreter, and what a wrapper such as `exec "$HOME/app/run" "$@"` starts. */
static void add_named_programs(struct tool_finder *finder, const char *script, int depth)
{
	AUTO_CLOSE int fd = open(script, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char text[WRAPPER_BYTES + 1] = "", *position;
	const ssize_t length = read(fd, text, WRAPPER_BYTES);

	if (length < 0 || !text_after(text, "#!") || finder_distrusts(finder, script))
		return;
	if (length == WRAPPER_BYTES)
		*strchrnul(text, '\n') = '\0';
	for (const char *word = strtok_r(text + 2, " \t\r\n\"'=;", &position); word;
	     word = strtok_r(NULL, " \t\r\n\"'=;", &position)) {
		const char *inner = text_after(word, "~/") ?: text_after(word, "$HOME/")
						    ?: text_after(word, "${HOME}/");
		AUTO_FREE char *path = place_join(finder->resolver->policy.home, inner ?: word);

		if (inner || word[0] == '/')
			add_program(finder, path, depth + 1);
	}
}

static void add_folder(struct tool_finder *finder, const char *folder, int depth)
{
	AUTO_FREE char *inside = place_join(folder, "any");
	AUTO_FREE char *packages = packages_around(inside);
	AUTO_FREE char *prefix = place_parent(folder);
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_BUFFER struct buffer types = { 0 };

	if (!finder_is_new(finder, "folder", folder))
		return;
	if (packages)
		finder_add(finder, packages, true);
	else if (holds_programs(folder))
		add_prefix(finder, prefix);
	/* In a folder that an installer filled, only links lead elsewhere. */
	const bool has_own_scripts =
		finder_add(finder, folder, true) || !(packages || is_install_tree(finder, prefix));
	finder_list(finder, folder, &names, &types);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *path = place_join(folder, names.items[i]);

		if (types.data[i] != DT_DIR && (types.data[i] != DT_REG || has_own_scripts))
			add_program(finder, path, depth + 1);
	}
}

/* As in ~/.local/share/TOOL/versions/1.2, whose program needs the files beside it. */
static bool is_one_version(const struct tool_finder *finder, const char *folder)
{
	return fnmatch("*/*[0-9].[0-9]*", folder + strlen(finder->resolver->policy.home), 0) == 0;
}

static void add_program(struct tool_finder *finder, const char *path, int depth)
{
	struct stat status;

	if (depth > MOST_DEPTH || !finder_is_new(finder, "name", path))
		return;
	AUTO_FREE char *program = finder_follow(finder, path, &status);
	if (!program || !S_ISREG(status.st_mode) || !(status.st_mode & S_IXUSR) ||
	    !finder_is_new(finder, "program", program))
		return;
	const struct policy *policy = &finder->resolver->policy;
	const char *inner = path_beneath(program, policy->home);
	AUTO_FREE char *folder = place_parent(program);
	AUTO_FREE char *packages = packages_around(program);
	AUTO_FREE char *named_folder = place_parent(path);

	/* The links of a virtualenv lead out of it, and its packages are where they start. */
	if (holds_programs(named_folder) && path_beneath(named_folder, policy->home) &&
	    !text_equal(named_folder, folder)) {
		AUTO_FREE char *real = finder_follow(finder, named_folder, &status);

		if (real)
			add_folder(finder, real, depth);
	}
	if (!inner && coverage_has(&finder->granted, program))
		return;
	if (packages)
		finder_add(finder, packages, true);
	else if (holds_programs(folder))
		add_folder(finder, folder, depth);
	else if (inner && text_after(inner, "/.local/") && is_one_version(finder, folder))
		finder_add(finder, folder, true);
	finder_add(finder, program, false);
	add_named_programs(finder, program, depth);
}

/* The system's own folders are long, and lead nowhere else. */
static bool is_worth_a_look(const struct tool_finder *finder, const char *folder)
{
	const struct policy *policy = &finder->resolver->policy;
	AUTO_FREE char *inside = place_join(folder, "any");

	if (coverage_has(&finder->resolver->writable, inside))
		return false;
	return path_beneath(folder, policy->home) || text_equal(folder, "/usr/local/bin") ||
	       !coverage_has(&finder->granted, inside);
}

void path_tools_find(struct tool_finder *finder)
{
	AUTO_FREE char *search_path = finder_variable(finder, "PATH");

	for (char *rest = search_path, *entry; (entry = strsep(&rest, ":"));) {
		struct stat status;
		AUTO_FREE char *folder = finder_follow(finder, entry, &status);

		if (folder && S_ISDIR(status.st_mode) && is_worth_a_look(finder, folder))
			add_folder(finder, folder, 0);
	}
}
