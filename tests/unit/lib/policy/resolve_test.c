#include "base/buffer.h"
#include "cgfence/limits.h"
#include "policy/environment.h"
#include "rules/find_rule.h"
#include "support/scene.h"

#include "support/testing.h"

TEST(base_draws_the_promised_boundary)
{
	static const char *const cases[][2] = {
		{ "work/src/a.c", "write" },
		{ "/tmp/cgfence-unit-tmp/a", "write" },
		{ "/dev/null", "write" },
		{ "/", "read" },
		{ "/usr/bin/cc", "read" },
		{ ".gitconfig", "read" },
		{ ".bashrc", "read" },
		{ "/tmp/a", "none" },
		{ "/dev/pts/0", "none" },
		{ "/var/log/syslog", "none" },
		{ "other/a.c", "none" },
		{ ".bash_history", "none" },
		{ ".ssh/id_ed25519", "hide" },
		{ ".config/git/credentials", "hide" },
		{ "/etc/shadow", "deny" },
		{ "work/.env", "deny" },
		{ "work/a/.env.local", "deny" },
		{ "work/a/.env.example", "write" },
		{ "work/.env.test.example", "write" },
		{ "work/.env/bin/python", "write" },
		{ "work/.vscode/tasks.json", "read" },
		{ "work/a/.vscode/tasks.json", "write" },
		{ "work/a/.claude/settings.json", "read" },
		{ "work/a/.mcp.json", "read" },
		{ "work/node_modules/a/.mcp.json", "write" },
		{ "work/.git/config", "write" },
	};

	assert_int_equal(scene_resolve(), 0);
	assert_string_equal(scene_notes(), "");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (strcmp(scene_right(cases[i][0]), cases[i][1]) != 0)
			fail_msg("%s: %s", cases[i][0], scene_right(cases[i][0]));
}

TEST(paths_are_tidied)
{
	scene_load("extends: []\n"
		   "files:\n"
		   "  read: [a/, ./b//c, ../d, 'e/**', 'f/**/**/./g', /**/h, 'i\\j', '[k]']\n"
		   "  write: {path: 'w/**/', type: file}\n");
	assert_right("work/a", "read");
	assert_right("work/b/c/x", "read");
	assert_right("d", "read");
	assert_right("work/e", "read");
	assert_right("work/f/g", "read");
	assert_right("/x/y/h", "read");
	assert_right("work/i\\j", "read");
	assert_right("work/[k]", "read");
	assert_right("work/k", "none");
	assert_right("work/w", "write");
	assert_right("work/w/x/y", "write");
}

TEST(variables_and_flags_are_literal)
{
	AUTO_FREE char *by_uid = xasprintf("/run/user/%u", scene.request.uid);

	scene_workspace("w*rk?");
	strlist_add(&scene.request.environment, "UNUSED=secret");
	strlist_add(&scene.request.environment, "DIR=/d*");
	strlist_add(&scene.request.read, "/f*/${tmp}");
	scene_load("files: {read: ['${env:DIR}/*.c', '/run/user/${uid}']}");
	assert_right("w*rk?/a", "write");
	assert_right("works/a", "none");
	assert_right("/d*/a.c", "read");
	assert_right("/dd/a.c", "none");
	assert_right("/f*/${tmp}", "read");
	assert_right("/ff/${tmp}", "none");
	assert_right(by_uid, "read");
	assert_text(strlist_join(&scene.request.environment, " "), "DIR=/d*");
}

TEST(an_unset_variable_never_widens)
{
	strlist_add(&scene.request.environment, "EMPTY=");
	scene_load("files: {read: '${env:EMPTY}/', deny: {path: a, except: 'a/${env:NO}'}}");
	assert_right("/var/x", "none");
	assert_right("work/a/x", "deny");
	assert_contains(scene_notes(), "read ${env:EMPTY}/ is left out: the variable EMPTY");
	assert_contains(scene_notes(), "except a/${env:NO} is left out");
	assert_refused("files: {deny: '${env:NO}'}",
		       "policy.yaml:1:15: the variable NO is not set");
	assert_refused("files: {read: {path: a, except: '${env:NO}'}}", "NO is not set");
}

TEST(a_variable_cannot_smuggle_in_a_bad_path)
{
	strlist_add(&scene.request.environment, "UP=..");
	assert_refused("files: {read: 'a/*/${env:UP}'}", "policy.yaml:1:15: in ");
}

TEST(rules_naming_tmp_are_left_out_without_one)
{
	free(TAKE(scene.request.tmp));
	scene_load("files: {deny: ['${tmp}/a', {path: b, except: '${tmp}'}]}");
	assert_right("/tmp/cgfence-unit-tmp/a", "none");
	assert_right("work/b", "deny");
	assert_null(environment_find(&scene.policy.env_set, "TMUX_TMPDIR"));
	assert_null(environment_find(&scene.policy.env_set, "XDG_CACHE_HOME"));
	assert_string_equal(scene_notes(), "");
}

TEST(an_except_narrows_only_its_own_rule)
{
	scene_load(
		"files:\n"
		"  deny: [{path: '**/*.pem', except: 'tests/**', reason: Keys.}, tests/real.pem]\n"
		"  read: {path: ~/ref, except: private}\n");
	assert_right("work/a.pem", "deny");
	assert_right("work/tests/a.pem", "write");
	assert_right("work/tests/real.pem", "deny");
	assert_string_equal(
		find_path_rule(&scene.policy, RULE_DENY, scene_path("work/a.pem"), false)
			->source.reason,
		"Keys.");
	assert_contains(scene_notes(), "except private has no effect");
}

TEST(relative_restrictions_hold_in_each_written_folder)
{
	scene_file("notes.txt", "");
	strlist_add(&scene.request.write, scene_path("lib"));
	strlist_add(&scene.request.write, scene_path("notes.txt"));
	scene_load("files: {write: ~/cache, protect: [Makefile, '${workspace}/own']}");
	assert_right("lib/a.c", "write");
	assert_right("lib/Makefile", "read");
	assert_right("lib/a/.env", "deny");
	assert_right("lib/a/.env.example", "write");
	assert_right("lib/own", "write");
	assert_right("cache/Makefile", "write");
	assert_right("notes.txt/Makefile", "write");
}

TEST(a_flag_that_a_restriction_beats_gets_a_note)
{
	strlist_add(&scene.request.read, scene_path(".ssh/config"));
	strlist_add(&scene.request.read, scene_path(".bashrc"));
	strlist_add(&scene.request.write, "/etc/cgfence");
	scene_load("version: 1");
	assert_int_equal(scene.notes.count, 2);
	assert_contains(scene.notes.items[0], "for this path alone, run with --grant-read");
	assert_contains(scene.notes.items[1], "overruled by `protect /etc/cgfence` (built in)");
}

TEST(relative_requests_are_refused)
{
	strlist_add(&scene.request.write, "lib");
	assert_refused("version: 1", "--write: \"lib\" is not an absolute path");
	scene.request.workspace[0] = 'x';
	assert_refused("version: 1", "need absolute paths");
}

static void write_big_policy(const char *name, const char *list)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "files:\n  %s:\n", list);
	for (int i = 0; i < LIMIT_PATH_RULES; i++)
		buffer_printf(&text, "  - %s/%d/%s\n", list, i,
			      i < LIMIT_PATTERN_RULES ? "*.c" : "a.c");
	scene_file(name, text.data);
}

TEST(a_full_policy_fits_on_top_of_base_even_through_a_link)
{
	write_big_policy("deny.yaml", "deny");
	write_big_policy("hide.yaml", "hide");
	scene_link("work/deny", "real");
	scene_load("extends: deny.yaml");
	assert_right("work/real/9999/a.c", "deny");
	assert_right("work/real/9999/b.c", "write");
	assert_refused("extends: [deny.yaml, hide.yaml]", "more than 24000 path rules");
}

static char *environment_from(char *const *inherited)
{
	AUTO_STRLIST struct strlist result = { 0 };

	policy_environment(&scene.policy, inherited, &result);
	return strlist_join(&result, " ");
}

TEST(the_environment_is_filtered_then_set)
{
	char *inherited[] = {
		"PATH=/bin", "GITHUB_TOKEN=1",     "MY_TOKEN=2",         "ACME_X=3", "CI=0",
		"TMPDIR=/x", "GIT_CONFIG_KEY_0=a", "MY_TOKEN/_SECRET=4", "TMUX=5",   "CIA=6",
		NULL
	};

	scene_load("env: {keep: MY_TOKEN, drop: 'ACME_?', set: {CI: 1, TMUX_TMPDIR: '${tmp}/*', U: "
		   "'${env:NO}'}}");
	AUTO_FREE char *expected = xasprintf(
		"PATH=/bin MY_TOKEN=2 GIT_CONFIG_KEY_0=a CIA=6 TMPDIR=/tmp/cgfence-unit-tmp "
		"CGFENCE_STATE=%s CI=1 TMUX_TMPDIR=/tmp/cgfence-unit-tmp/* XDG_CACHE_HOME=",
		scene.policy.state);
	AUTO_FREE char *made = environment_from(inherited);
	assert_memory_equal(made, expected, strlen(expected));
	assert_contains(scene_notes(), "set U is left out");
	scene_load("extends: []\nenv: {set: {TMPDIR: /mine}}");
	assert_text(environment_from((char *[]){ "TMPDIR=/x", NULL }), "TMPDIR=/mine");
}

TEST(unrelated_policies_must_agree_on_a_value)
{
	scene_file("a.yaml", "extends: []\nenv: {set: {A: a, SAME: x}}");
	scene_file("b.yaml", "extends: []\nenv: {set: {A: b, SAME: x}}");
	assert_refused("extends: [a.yaml, b.yaml]", "A is set to something else at");
	scene_load("extends: [a.yaml, b.yaml]\nenv: {set: {A: c}}");
	assert_text(strlist_join(&scene.policy.env_set, " "), "A=c SAME=x");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(base_draws_the_promised_boundary),
		SCENE_TEST(paths_are_tidied),
		SCENE_TEST(variables_and_flags_are_literal),
		SCENE_TEST(an_unset_variable_never_widens),
		SCENE_TEST(a_variable_cannot_smuggle_in_a_bad_path),
		SCENE_TEST(rules_naming_tmp_are_left_out_without_one),
		SCENE_TEST(an_except_narrows_only_its_own_rule),
		SCENE_TEST(relative_restrictions_hold_in_each_written_folder),
		SCENE_TEST(a_flag_that_a_restriction_beats_gets_a_note),
		SCENE_TEST(relative_requests_are_refused),
		SCENE_TEST(a_full_policy_fits_on_top_of_base_even_through_a_link),
		SCENE_TEST(the_environment_is_filtered_then_set),
		SCENE_TEST(unrelated_policies_must_agree_on_a_value),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
