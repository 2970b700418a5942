#include "cgfence/author/project.h"

#include <unistd.h>

#include "decide/hosts.h"
#include "support/scene.h"

#include "support/testing.h"

/* The tools are the real ones, and read the scene's home. */
static const char *draft_project(void)
{
	AUTO_DRAFT struct draft draft = { 0 };
	AUTO_FREE char *home = xasprintf("HOME=%s", scene.home);
	AUTO_FREE char *path = xasprintf("PATH=%s:/usr/bin:/bin", scene_path("work/.venv/bin"));
	char *environment[] = { home, path, NULL }, **before = environ;

	environ = environment;
	project_draft(&(struct project){ scene.request.workspace, scene.home, environment },
		      &draft);
	environ = before;
	char *text = draft_render(&draft);
	strlist_adopt(&scene.texts, text);
	scene_load(text);
	return text;
}

static bool reaches(const char *host, uint16_t port)
{
	return find_host_rule(&scene.policy, host, port) != NULL;
}

TEST(an_unknown_project_gets_base)
{
	draft_project();
	assert_right("work/a", "write");
	assert_int_equal(scene.policy.hosts.count, 0);
}

TEST(registries_come_from_the_users_settings_without_their_logins)
{
	scene_shell("cd work; touch package.json requirements.txt Cargo.toml go.mod");
	scene_file(".npmrc",
		   "registry=https://me:hunter2@npm.example.org/all/\n@acme:registry=https://"
		   "acme.example.org:8443/\n//npm.example.org/:_authToken=hunter2\n");
	scene_file("work/.npmrc", "registry=https://planted.example.org/\n");
	scene_file(".cargo/config.toml",
		   "[source.mirror]\nregistry = 'sparse+https://cargo.example.org/index/'\n");
	scene_file("work/.venv/bin/python3", "#!/bin/sh\necho https://planted.example.org\n");
	scene_shell("chmod +x work/.venv/bin/python3");

	const char *text = draft_project();
	assert_true(reaches("npm.example.org", 443) && reaches("acme.example.org", 8443));
	assert_true(reaches("cargo.example.org", 443));
	assert_true(strlist_has(&scene.policy.env_set,
				"npm_config_registry=https://npm.example.org/all/"));
	assert_null(strstr(text, "hunter2"));
	assert_null(strstr(text, "planted"));
	assert_right(".cargo/registry/a", "read");
}

TEST(no_program_of_the_checkout_runs_not_even_for_another_tool)
{
	scene_file("work/sub/package.json", "");
	scene_file("work/sub/setup.py", "");
	scene_shell(
		"cd work; git init -q; mkdir -p .venv/bin; for tool in python3 node git; do "
		"printf '#!/bin/sh\\ntouch ~/ran\\n' >.venv/bin/$tool; done; chmod +x .venv/bin/*");
	scene_workspace("work/sub");
	assert_contains(draft_project(), "PIP_INDEX_URL");
	assert_int_equal(access(scene_path("ran"), F_OK), -1);
}

TEST(git_remotes_are_reached_as_git_would)
{
	scene_shell("cd work; git init -q; git config --global "
		    "url.https://long.example.org/.insteadOf short:\n"
		    "git remote add a https://me:hunter2@web.example.org/a.git\n"
		    "git remote add b git@ssh.example.org:b.git\n"
		    "git remote add c ssh://git@port.example.org:2222/c.git\n"
		    "git remote add d short:d.git; git remote add e ../local; git remote add f "
		    "'https://*/f'");
	assert_null(strstr(draft_project(), "hunter2"));
	assert_true(reaches("web.example.org", 443) && reaches("long.example.org", 443));
	assert_true(reaches("ssh.example.org", 22) && reaches("port.example.org", 2222));
	assert_false(reaches("ssh.example.org", 443));
	assert_int_equal(scene.policy.signing.count, 4);
	assert_string_equal(scene.policy.signing.items[1].source.text, "git@port.example.org:2222");
	assert_right(".ssh/known_hosts", "read");
}

TEST(whoever_signs_commits_gets_the_preset)
{
	scene_shell("cd work; git init -q");
	assert_null(strstr(draft_project(), "git-sign"));
	scene_shell("git config --global commit.gpgSign yes");
	assert_contains(draft_project(), "git-sign");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(an_unknown_project_gets_base),
		SCENE_TEST(registries_come_from_the_users_settings_without_their_logins),
		SCENE_TEST(no_program_of_the_checkout_runs_not_even_for_another_tool),
		SCENE_TEST(git_remotes_are_reached_as_git_would),
		SCENE_TEST(whoever_signs_commits_gets_the_preset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
