#include "rules/find_rule.h"
#include "rules/json.h"
#include "rules/pattern.h"
#include "support/scene.h"

#include "support/testing.h"

TEST(all_but_leaves_out_names_and_not_what_is_beneath_them)
{
	scene_load("files: {protect: {path: '**/tool/*', all_but: [notes, ['*.md', 'a\\b']]}}");
	assert_right("work/tool/new", "read");
	assert_right("work/tool/new/notes", "read");
	assert_right("work/tool/notes/new", "write");
	assert_right("work/tool/a.md", "write");
	assert_right("work/tool/a\\b", "write");
	assert_right("work/tool/notes/tool/new", "read");
}

TEST(not_in_counts_only_above_the_match)
{
	scene_load("files: {protect: {path: '**/hooks', not_in: [vendor, 'out*']}}");
	assert_right("work/a/hooks/x", "read");
	assert_right("work/a/vendor/b/hooks/x", "write");
	assert_right("work/output/hooks/x", "write");
	assert_right("work/hooks/vendor/x", "read");
}

TEST(names_are_left_out_in_a_written_folder_and_a_copy_too)
{
	AUTO_STRLIST struct strlist tails = { 0 };

	strlist_add(&scene.request.write, scene_path("other"));
	scene_load("version: 1");
	assert_right("other/a/.claude/new", "read");
	assert_right("other/node_modules/a/.claude/new", "write");
	pattern_remainders("/w/**\\!skip/x", "/w/skip/a", &tails);
	assert_int_equal(tails.count, 0);
	pattern_remainders("/w/**\\!skip/x", "/w/keep/a", &tails);
	assert_int_equal(tails.count, 1);
}

TEST(when_switches_a_restriction_on)
{
	static const char policy[] = "files: {protect: {path: a, when: [~/.tool, '${env:NO}/x']}}";

	scene_load(policy);
	assert_right("work/a", "write");
	scene_file(".tool/settings", "");
	scene_load(policy);
	assert_right("work/a", "read");
}

TEST(a_group_is_dropped_as_one)
{
	scene_load("without: [agent-folders]");
	assert_right("work/.claude/new", "write");
	assert_right("work/opencode.jsonc", "write");
	assert_right("work/.claude/settings.json", "read");
}

TEST(the_released_names_of_rules_still_open_what_they_did)
{
	scene_shell("git init -q work");
	scene_load("without: ['${git_dirs}/config', '${git_dirs}/hooks', '**/.claude/commands']");
	assert_right("work/.git/config", "write");
	assert_right("work/.git/config.lock", "write");
	assert_right("work/.git/hooks/pre-commit", "write");
	assert_right("work/.claude/commands/a.md", "write");
	assert_null(find_path_rule(&scene.policy, RULE_PROTECT_UNLESS_MADE,
				   scene_path("work/.git/hooks/pre-commit"), false));
	assert_right("work/.git/new", "read");
}

TEST(every_kind_survives_the_wire)
{
	AUTO_POLICY struct policy copy = { 0 };

	scene_load("version: 1");
	json_auto_t *json = policy_to_json(&scene.policy);
	assert_int_equal(policy_from_json(json, &copy, &scene.error), 0);
	assert_int_equal(copy.paths.count, scene.policy.paths.count);
	for (size_t i = 0; i < copy.paths.count; i++) {
		assert_int_equal(copy.paths.items[i].kind, scene.policy.paths.items[i].kind);
		assert_string_equal(copy.paths.items[i].pattern,
				    scene.policy.paths.items[i].pattern);
	}
}

TEST(a_key_in_the_wrong_place_is_refused)
{
	assert_refused("files: {protect: {path: a, all_but: b}}", "\"a/*\"");
	assert_refused("files: {protect: {path: 'a/*', all_but: b/c}}", "single names");
	assert_refused("files: {protect: {path: 'a/**', not_in: b}}", "`not_in`");
	assert_refused("files: {read: {path: a, when: b}}", "only for restrictions");
	assert_refused("files: {deny: {path: a, when: 'b*'}}", "no wildcards");
	assert_refused("files: {deny: {path: a, type: special}}", "`protect`");
	assert_refused("files: {deny: {path: a, unless_made: true}}", "`protect`");
	assert_refused("files: {hide: {path: a, unless_committed: true}}", "`deny`");
	assert_refused("files: {deny: {path: ~/a, unless_committed: true}}", "relative path");
	assert_refused("files: {deny: {path: '**/*.a', unless_committed: true}}", "wildcard");
	assert_refused("files: {protect: {path: a, type: link}}", "`report`");
}

TEST(only_two_places_of_a_pattern_leave_names_out)
{
	assert_true(pattern_is_valid("/a/**\\!b/c*\\!d\\!e?"));
	assert_false(pattern_is_valid("/a/*\\!b/c"));
	assert_false(pattern_is_valid("/a/b\\!c"));
	assert_false(pattern_is_valid("/a/b\\!c*"));
	assert_false(pattern_is_valid("/a/**/b/**\\!c/d"));
	assert_false(pattern_is_valid("/a/**\\!b"));
	assert_false(pattern_is_valid("/a/*\\!"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(all_but_leaves_out_names_and_not_what_is_beneath_them),
		SCENE_TEST(not_in_counts_only_above_the_match),
		SCENE_TEST(names_are_left_out_in_a_written_folder_and_a_copy_too),
		SCENE_TEST(when_switches_a_restriction_on),
		SCENE_TEST(a_group_is_dropped_as_one),
		SCENE_TEST(the_released_names_of_rules_still_open_what_they_did),
		SCENE_TEST(every_kind_survives_the_wire),
		SCENE_TEST(a_key_in_the_wrong_place_is_refused),
		SCENE_TEST(only_two_places_of_a_pattern_leave_names_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
