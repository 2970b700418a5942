/* Adds tools' folders to what may be read, and picks out the credentials that lie in them. */
#include "policy/resolve/tool_finder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/survey/paths.h"

#define MOST_LOOKS 50000
#define MOST_FOUND 1000

bool finder_is_new(struct tool_finder *finder, const char *kind, const char *path)
{
	AUTO_FREE char *key = xasprintf("%s %s", kind, path);
	void **slot = strmap_slot(&finder->seen, key);
	const bool is_new = !*slot;

	*slot = finder;
	return is_new;
}

char *finder_variable(const struct tool_finder *finder, const char *name)
{
	AUTO_FREE char *reference = xasprintf("${env:%s}", name);
	struct error unset;
	char *value = NULL;

	expand_value(&finder->resolver->variables, reference, &value, &unset);
	return value;
}

char *finder_follow(struct tool_finder *finder, const char *path, struct stat *ret_status)
{
	AUTO_RESOLUTION struct resolution route = { 0 };

	if (path[0] != '/' || stat(path, ret_status) < 0)
		return NULL;
	resolution_follow(&finder->resolver->cache, path, &route);
	return links_judge(finder->resolver, &route, LINKS_NAMED).doubt ? NULL : TAKE(route.target);
}

bool finder_distrusts(struct tool_finder *finder, const char *path)
{
	return links_was_writable(finder->resolver, path);
}

bool finder_is_too_wide(const struct tool_finder *finder, const char *folder)
{
	static const char *const shared[] = { "/home",     "/root", "/tmp",      "/var/tmp",
					      "/dev/shm",  "/run",  "/run/user", "/var",
					      "/var/home", "/mnt",  "/media",    "/srv" };
	static const char *const of_users[] = { "/home", "/var/home", "/run/user", "/media" };
	static const char *const in_home[] = { "/.local", "/.local/share", "/.local/state",
					       "/.config", "/.cache" };
	const struct policy *policy = &finder->resolver->policy;
	const char *inner = path_beneath(folder, policy->home);
	AUTO_FREE char *parent = place_parent(folder);

	return path_beneath(policy->home, folder) || path_beneath(policy->workspace, folder) ||
	       IS_AMONG(folder, shared) || IS_AMONG(parent, of_users) ||
	       (inner && IS_AMONG(inner, in_home));
}

void finder_list(struct tool_finder *finder, const char *folder, struct strlist *ret,
		 struct buffer *ret_types)
{
	AUTO_DIR DIR *dir = folder_open(AT_FDCWD, folder);

	for (const struct dirent *entry; dir && finder->looks && (entry = readdir(dir));) {
		finder->looks--;
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		strlist_add(ret, entry->d_name);
		if (ret_types)
			buffer_add_byte(ret_types, (char)entry->d_type);
	}
}

void finder_add_secret(struct tool_finder *finder, const char *path)
{
	if (!coverage_has(&finder->granted, path) && finder_is_new(finder, "secret", path))
		strlist_add(&finder->resolver->sets[SET_TOOL_SECRETS], path);
}

static bool is_named_like_a_secret(const char *name)
{
	static const char *const patterns[] = {
		".env",    ".env.*",   "*.env",    "*.key",    "*.pem",        "*.p12",
		"id_*",    "*secret*", "*token*",  "*passw*",  "*credential*", "auth.*",
		".*netrc", "*npmrc",   "*condarc", "pip.conf", ".pypirc",      "*history",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return !text_equal(name, "go.env") && !text_equal(name, "history");
	return false;
}

static bool is_secret(const char *path, const struct stat *folder)
{
	struct stat status;

	if (lstat(path, &status) < 0)
		return false;
	/* A remote's URL can hold a login. */
	if (text_equal(basename(path), ".git"))
		return true;
	if (!S_ISREG(status.st_mode) || (status.st_mode & S_IXUSR) || !status.st_size)
		return false;
	/* Under a strict umask the folder is private too, and the mode says nothing. */
	return is_named_like_a_secret(basename(path)) ||
	       ((folder->st_mode & S_IROTH) && !(status.st_mode & (S_IRGRP | S_IROTH)));
}

/* Package managers keep a registry's login in each installed runtime. */
static void find_runtimes_settings(struct tool_finder *finder, const char *folder)
{
	static const char *const holders[] = { "versions", "installs", "tools", "envs" };
	AUTO_BUFFER struct buffer pattern = { 0 };
	glob_t matches = { 0 };

	for (const char *at = folder; *at; at++)
		buffer_printf(&pattern, "%s%c", strchr("\\*?[]{},", *at) ? "\\" : "", *at);
	if (IS_AMONG(basename(folder), holders))
		buffer_add_text(&pattern, "/{*,*/*,tools/image/*/*,image/*/*}");
	else
		buffer_add_text(&pattern, "/{.,versions/*,versions/*/*,envs/*}");
	buffer_add_text(&pattern, "/{etc/npmrc,pip.conf,.condarc}");
	if (glob(pattern.data, GLOB_BRACE | GLOB_NOSORT, NULL, &matches) != 0)
		return;
	for (size_t i = 0; i < matches.gl_pathc; i++) {
		AUTO_FREE char *path =
			resolution_target(&finder->resolver->cache, matches.gl_pathv[i]);

		if (path_beneath(path, folder))
			finder_add_secret(finder, path);
	}
	globfree(&matches);
}

static void find_secrets(struct tool_finder *finder, const char *folder)
{
	static const char *const code[] = { "lib", "lib64", "include", "node_modules" };
	AUTO_STRLIST struct strlist names = { 0 };
	struct stat status;

	if (IS_AMONG(basename(folder), code) || stat(folder, &status) < 0)
		return;
	finder_list(finder, folder, &names, NULL);
	FOR_EACH(name, &names) {
		AUTO_FREE char *path = place_join(folder, *name);

		if (is_secret(path, &status))
			finder_add_secret(finder, path);
	}
	find_runtimes_settings(finder, folder);
}

bool finder_add(struct tool_finder *finder, const char *path, bool is_folder)
{
	AUTO_FREE char *inside = place_join(path, "any");

	if (coverage_has(&finder->granted, is_folder ? inside : path) ||
	    (is_folder && finder_is_too_wide(finder, path)))
		return false;
	FOR_EACH(known, finder->found)
		if (path_beneath(path, *known))
			return false;
	if (finder->found->count == MOST_FOUND) {
		finder->looks = 0;
		return false;
	}
	strlist_add(finder->found, path);
	if (is_folder)
		find_secrets(finder, path);
	return true;
}

static bool is_used(const struct policy_resolver *resolver, enum path_set set)
{
	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_PATHS])
			if (!entry->dropped && text_path_set(entry->source.text) == set)
				return true;
	return false;
}

void resolver_find_tools(struct policy_resolver *resolver)
{
	struct tool_finder finder = { resolver, .looks = MOST_LOOKS };

	FOR_EACH(rule, &resolver->policy.paths)
		if (rule->kind == RULE_READ || rule->kind == RULE_WRITE)
			coverage_add(&finder.granted, rule);
	finder.found = &resolver->sets[SET_PATH_TOOLS];
	if (is_used(resolver, SET_PATH_TOOLS))
		path_tools_find(&finder);
	finder.found = &resolver->sets[SET_SHELL_FILES];
	if (is_used(resolver, SET_SHELL_FILES))
		shell_files_find(&finder);
	if (!finder.looks) {
		/* The search for credentials was cut short too. */
		strlist_done(&resolver->sets[SET_PATH_TOOLS]);
		strlist_done(&resolver->sets[SET_SHELL_FILES]);
		resolver_note(
			resolver,
			"the folders of your PATH hold more than %d names or %d tools, so none "
			"was opened; shorten it, or name them with --read",
			MOST_LOOKS, MOST_FOUND);
	}
	coverage_done(&finder.granted);
	strmap_done(&finder.seen);
}
