#include "support/scene.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "rules/find_rule.h"

#include "support/testing.h"

struct scene scene;

int scene_set_up(void **state)
{
	/* Not in /tmp, where no symlink is trusted. */
	char folder[] = "/var/tmp/cgfence-unit-XXXXXX";

	(void)state;
	assert_non_null(mkdtemp(folder));
	scene.home = realpath(folder, NULL);
	scene.request.home = xstrdup(scene.home);
	scene.request.tmp = xstrdup("/tmp/cgfence-unit-tmp");
	scene.request.uid = geteuid();
	scene_workspace("work");
	return folder_make(scene.request.workspace, 0755);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int scene_tear_down(void **state)
{
	const int result = nftw(scene.home, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	(void)state;
	free(scene.home);
	policy_spec_done(&scene.request);
	policy_done(&scene.policy);
	strlist_done(&scene.notes);
	strlist_done(&scene.texts);
	return result;
}

static const char *keep(char *text)
{
	strlist_adopt(&scene.texts, text);
	return text;
}

const char *scene_path(const char *path)
{
	return keep(path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", scene.home, path));
}

const char *scene_notes(void)
{
	return keep(strlist_join(&scene.notes, "\n"));
}

static const char *with_parents(const char *path)
{
	const char *full = scene_path(path);
	AUTO_FREE char *folder = xstrndup(full, (size_t)(strrchr(full, '/') - full));

	assert_int_equal(folder_make(folder, 0755), 0);
	return full;
}

void scene_file(const char *path, const char *text)
{
	assert_int_equal(file_replace(with_parents(path), text, 0644), 0);
}

void scene_link(const char *path, const char *content)
{
	assert_int_equal(symlink(content, with_parents(path)), 0);
}

void scene_shell(const char *script)
{
	AUTO_FREE char *home = xasprintf("HOME=%s", scene.home);
	AUTO_FREE char *path = xasprintf("PATH=%s", getenv("PATH") ?: "/usr/bin:/bin");
	char *environment[] = { home, path, "GIT_CONFIG_NOSYSTEM=1", NULL };
	const pid_t child = fork();
	int status = -1;

	if (child == 0) {
		if (chdir(scene.home) == 0)
			execle("/bin/sh", "sh", "-ec", script, NULL, environment);
		_exit(127);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

void scene_workspace(const char *path)
{
	free(scene.request.workspace);
	scene.request.workspace = xstrdup(scene_path(path));
}

int scene_resolve(void)
{
	policy_done(&scene.policy);
	strlist_done(&scene.notes);
	return policy_resolve(&scene.request, &scene.policy, &scene.notes, &scene.error);
}

int scene_try(const char *text)
{
	scene_file("policy.yaml", text);
	strlist_done(&scene.request.policies);
	strlist_add(&scene.request.policies, scene_path("policy.yaml"));
	return scene_resolve();
}

void scene_load(const char *text)
{
	if (scene_try(text) < 0)
		fail_msg("%s", scene.error.text);
}

const char *scene_right(const char *path)
{
	const char *full = scene_path(path);
	bool holds[RULE_KIND_COUNT];

	for (enum rule_kind kind = 0; kind < RULE_KIND_COUNT; kind++)
		holds[kind] = find_path_rule(&scene.policy, kind, full, false) != NULL;
	if (holds[RULE_HIDE] || holds[RULE_DENY])
		return holds[RULE_HIDE] ? "hide" : "deny";
	if (holds[RULE_WRITE])
		return holds[RULE_PROTECT] ? "read" : "write";
	return holds[RULE_READ] ? "read" : "none";
}
