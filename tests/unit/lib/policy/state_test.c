/* ${state}, the private home and `caches`. */
#include "base/text.h"
#include "policy/environment.h"
#include "policy/resolve/state.h"
#include "support/scene.h"

#include "support/testing.h"

#define COMMIT "git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m a"

static char *state_of(const char *workspace)
{
	scene_workspace(workspace);
	scene_load("version: 1");
	return xstrdup(scene.policy.state);
}

static const char *value_of(const char *name)
{
	char **setting = environment_find(&scene.policy.env_set, name);

	return setting ? *setting + strlen(name) + 1 : "unset";
}

static const char *in_state(const char *rest)
{
	strlist_adopt(&scene.texts, xasprintf("%s%s", scene.policy.state, rest));
	return scene.texts.items[scene.texts.count - 1];
}

TEST(a_repository_shares_its_state_with_its_worktrees_alone)
{
	scene_shell("git init -q a; cd a; " COMMIT "; git worktree add -q ../tree; mkdir inner;"
		    "mkdir -p ../b/a ../forged; cp ../tree/.git ../forged");
	AUTO_FREE char *own = state_of("a");
	AUTO_FREE char *worktree = state_of("tree");
	AUTO_FREE char *inner = state_of("a/inner");
	AUTO_FREE char *forged = state_of("forged");
	AUTO_FREE char *namesake = state_of("b/a");

	assert_string_equal(worktree, own);
	assert_string_equal(inner, own);
	assert_string_not_equal(forged, own);
	assert_string_not_equal(namesake, own);
	assert_right(in_state("/cache/x"), "write");
	assert_right(own, "deny");
	assert_right(in_state(".json"), "deny");
}

TEST(no_policy_opens_another_projects_state)
{
	scene_load("files: {write: [\"~\"]}");
	assert_right("notes", "write");
	assert_right(&STATES_DIR[1], "deny");
}

TEST(the_home_is_private_by_key_or_flag_and_a_policys_own_word_wins)
{
	scene_load("version: 1");
	assert_string_equal(value_of("HOME"), "unset");
	scene_file("private.yaml", "home: private");
	scene_load("extends: private.yaml");
	assert_string_equal(value_of("HOME"), in_state("/home"));
	assert_string_equal(value_of("XDG_CONFIG_HOME"), in_state("/home/.config"));
	scene_load("{extends: private.yaml, home: real}");
	assert_string_equal(value_of("HOME"), "unset");
	scene.request.private_home = true;
	scene_load("extends: []");
	assert_right(value_of("HOME"), "write");
	assert_refused("home: secret", "real or private");
}

TEST(a_value_of_the_users_beats_the_private_cache)
{
	scene_file("other.yaml", "{extends: [], env: {set: {GOPATH: /go}}}");
	scene_load("extends: [base, other.yaml]");
	assert_string_equal(value_of("GOPATH"), "/go");
	assert_string_equal(value_of("XDG_CACHE_HOME"), in_state("/cache"));
}

TEST(adding_to_a_variable_keeps_its_options_but_no_credential)
{
	strlist_add(&scene.request.environment, "MAVEN_OPTS=-Xmx1g");
	scene_load("version: 1");
	assert_contains(value_of("MAVEN_OPTS"), "-Xmx1g -Dmaven.repo.local=");
	strlist_done(&scene.request.environment);
	strlist_add(&scene.request.environment, "MAVEN_OPTS=-Dproxy=http://me:hunter22@p.example");
	scene_load("version: 1");
	assert_null(strstr(value_of("MAVEN_OPTS"), "hunter22"));
	assert_contains(scene_notes(), "holds a credential");
}

TEST(a_default_can_hold_another_variable)
{
	strlist_add(&scene.request.environment, "B=/b");
	scene_load("files: {read: [\"${env:A:-${env:B:-~}/x}\", \"${env:A:-${env:C:-~}/y}\"]}");
	assert_right("/b/x", "read");
	assert_right("y", "read");
	assert_right("/b/y", "none");
}

TEST(a_cache_is_checked_and_stays_within_the_state)
{
	scene_load("caches: {from: ~/.cache/tool, to: tool/a, copy: \"*.json\"}");
	assert_int_equal(scene.policy.caches.count, 1);
	assert_string_equal(scene.policy.caches.items[0].from, scene_path(".cache/tool"));
	scene_load("caches: {from: ~/.cache/tool, to: tool, unless_in: \"~\"}");
	assert_int_equal(scene.policy.caches.count, 0);
	assert_refused("caches: {from: ~/a, to: ../b}", "plain names");
	assert_refused("caches: {from: ~/a, to: /b}", "plain names");
	assert_refused("caches: {from: a, to: b}", "one full path");
	assert_refused("caches: {from: ~/a}", "write a cache as");
}

TEST(the_rules_of_the_shared_caches_can_still_be_named)
{
	scene_load(
		"extends: [node, python, rust, go, browser]\n"
		"without: [write ~/.cache, ~/.npm, ~/.npm/_cacache, write ~/.npm/_logs,\n"
		"  ~/.cache/pnpm/metadata*, write ~/.yarn/berry/cache, ~/.local/share/pnpm/store,\n"
		"  write ~/.cache/uv, ~/.cache/pypoetry/cache, ~/.cache/fontconfig,\n"
		"  \"write ${env:CARGO_HOME:-~/.cargo}/git\", \"${env:GOPATH:-~/go}/pkg\",\n"
		"  \"${env:GOCACHE:-~/.cache/go-build}\"]");
	assert_right(".cache/uv/x", "none");
	scene_load("extends: [node, python, rust, go]");
	assert_right(".cache/uv/x", "read");
	assert_right(".cargo/registry/src/x", "read");
}

TEST(dependencies_may_ship_any_name)
{
	static const char *const folders[] = { ".venv/lib/python3.12/site-packages/a",
					       "web/node_modules/a", "vendor/example.org/a",
					       "deps/a", "ios/Pods/a" };

	scene_load("version: 1");
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		AUTO_FREE char *dotenv = xasprintf("work/%s/.env", folders[i]);
		AUTO_FREE char *skills = xasprintf("work/%s/.agents/skills", folders[i]);

		assert_right(dotenv, "write");
		assert_right(skills, "write");
	}
	assert_right("work/.venv/.env", "deny");
	assert_right("work/vendor/.env", "deny");
	assert_right("work/apps/vendor/api/.env", "deny");
	assert_right("work/.git/trees/a/.env", "deny");
	assert_right("work/apps/vendor/.agents", "read");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_repository_shares_its_state_with_its_worktrees_alone),
		SCENE_TEST(no_policy_opens_another_projects_state),
		SCENE_TEST(the_home_is_private_by_key_or_flag_and_a_policys_own_word_wins),
		SCENE_TEST(a_value_of_the_users_beats_the_private_cache),
		SCENE_TEST(adding_to_a_variable_keeps_its_options_but_no_credential),
		SCENE_TEST(a_default_can_hold_another_variable),
		SCENE_TEST(a_cache_is_checked_and_stays_within_the_state),
		SCENE_TEST(the_rules_of_the_shared_caches_can_still_be_named),
		SCENE_TEST(dependencies_may_ship_any_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
