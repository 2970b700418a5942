#include "policy/parse/load.h"

#include <unistd.h>

#include "rules/find_rule.h"
#include "support/scene.h"

#include "support/testing.h"

#define NAMED(name) ".config/cgfence/policies/" name ".yaml"

static int resolve_both(const char *first, const char *second)
{
	strlist_done(&scene.request.policies);
	strlist_add(&scene.request.policies, first);
	strlist_add(&scene.request.policies, second);
	return scene_resolve();
}

TEST(base_is_implied_unless_extends_is_stated)
{
	scene_load("version: 1");
	assert_right("work/a", "write");
	assert_string_equal(scene.policy.name, "policy");
	scene_load("extends: []\nfiles: {read: a}");
	assert_right("work/a", "read");
	assert_right("work/b", "none");
	assert_right("/usr/bin/sh", "none");
}

TEST(files_are_found_beside_the_one_that_extends_them)
{
	scene_file("team/a.yml", "extends: [./b.yaml, ~/c.yaml]\nfiles: {read: /a}");
	scene_file("team/b.yaml", "extends: ../c.yaml\nfiles: {read: /b}");
	scene_file("c.yaml", "extends: []\nfiles: {read: /c}\nnetwork: {listen: 1}");
	scene_load("extends: team/a.yml");
	assert_right("/a", "read");
	assert_right("/b", "read");
	assert_right("/c", "read");
	assert_int_equal(scene.policy.listen.count, 1);
}

TEST(a_users_base_extends_the_shipped_one)
{
	scene_file(NAMED("base"), "files: {read: /mine}");
	assert_int_equal(scene_resolve(), 0);
	assert_right("/mine", "read");
	assert_right("work/a", "write");
	/* As under `attach`, where root acts for the owner. */
	scene.request.uid++;
	assert_int_equal(scene_resolve(), 0);
	assert_right("/mine", "none");
}

TEST(the_current_folder_supplies_no_named_policy)
{
	AUTO_FREE char *before = get_current_dir_name();

	scene_file("work/policies/base.yaml", "extends: []\nfiles: {write: /}");
	scene_file("work/base.yaml", "extends: []\nfiles: {write: /}");
	assert_int_equal(chdir(scene_path("work")), 0);
	const int result = scene_resolve();
	assert_int_equal(chdir(before), 0);
	assert_int_equal(result, 0);
	assert_right("other", "none");
}

TEST(what_cannot_be_loaded_is_blamed_on_its_extends)
{
	scene_file(NAMED("loop"), "extends: loop");
	scene_link(NAMED("dangling"), "nowhere");
	assert_refused("\nextends: nod", "policy.yaml:2:10: there is no policy named \"nod\"");
	assert_refused("extends: x.yaml", "policy.yaml:1:10: cannot read the policy");
	assert_refused("extends: work/", "Is a directory");
	assert_refused("extends: dangling", "cannot read the policy");
	assert_refused("extends: policy.yaml", "extending itself");
	assert_refused("extends: loop", "loop.yaml:1:10: ");
	assert_refused("extends: /dev/zero", "larger than 1048576 bytes");
}

TEST(the_number_of_files_is_bounded)
{
	for (int i = 1; i <= LIMIT_POLICY_FILES; i++) {
		AUTO_FREE char *name = xasprintf("%d.yaml", i);
		AUTO_FREE char *text =
			i == 1 ? xstrdup("extends: []") : xasprintf("extends: %d.yaml", i - 1);

		scene_file(name, text);
	}
	scene_load("extends: 63.yaml");
	assert_refused("extends: 64.yaml", "more than 64 policy files");
}

TEST(modes_combine_as_documented)
{
	scene_file(NAMED("audit"), "mode: audit");
	scene_file(NAMED("enforce"), "mode: enforce");
	scene_load("extends: audit");
	assert_true(scene.policy.audit);
	scene_load("extends: audit\nmode: enforce");
	assert_false(scene.policy.audit);
	scene_load("extends: enforce\nmode: audit");
	assert_true(scene.policy.audit);
	scene_load("extends: [enforce, audit]");
	assert_false(scene.policy.audit);
	assert_int_equal(resolve_both("base", "audit"), 0);
	assert_true(scene.policy.audit);
	assert_string_equal(scene.policy.name, "base+audit");
	assert_int_equal(resolve_both("enforce", "audit"), 0);
	assert_false(scene.policy.audit);
	scene.request.audit = true;
	assert_int_equal(scene_resolve(), 0);
	assert_true(scene.policy.audit);
}

TEST(without_drops_by_text)
{
	scene_load("without: [.vscode/, protect ~/.bashrc]\nfiles: {write: '~'}");
	assert_right("work/.vscode/tasks.json", "write");
	assert_right("work/.idea/x", "read");
	assert_right(".bashrc", "write");
	strlist_add(&scene.request.without, scene_path(".aws"));
	assert_int_equal(scene_resolve(), 0);
	assert_right(".aws/config", "write");
	assert_right(".ssh/config", "hide");
}

TEST(without_reaches_other_policies_but_spares_a_restatement)
{
	scene_file(NAMED("drops"), "without: '**/.env'");
	scene_file(NAMED("says"), "files: {deny: '**/.env'}");
	scene_file(NAMED("narrows"),
		   "without: '**/.env'\nfiles: {deny: {path: '**/.env', except: t}}");
	assert_int_equal(resolve_both("says", "drops"), 0);
	assert_right("work/.env", "write");
	assert_int_equal(resolve_both("narrows", "drops"), 0);
	assert_right("work/.env", "deny");
	assert_right("work/t/.env", "write");
	scene_load("extends: drops\nfiles: {deny: '**/.env'}");
	assert_right("work/.env", "deny");
	scene_load("extends: narrows\nwithout: '**/.env'");
	assert_right("work/.env", "write");
}

TEST(a_without_that_matches_nothing_is_an_error)
{
	assert_refused("without: .vscod", "policy.yaml:1:10: no inherited rule");
	assert_contains(scene.error.text, "did you mean \".vscode\"?");
	assert_refused("without: .git/hooks", "did you mean \"${git_dirs}/hooks\"?");
	assert_refused("without: /only/mine\nfiles: {read: /only/mine}", "copy the rule's text");
	strlist_add(&scene.request.without, "/etc/cgfence");
	assert_refused("version: 1", "--without: no inherited rule");
}

TEST(cgfences_own_files_are_always_restricted)
{
	scene_file("work/team.yaml", "extends: []");
	scene_load("extends: work/team.yaml\nfiles: {write: /}");
	assert_right("policy.yaml", "read");
	assert_right("work/team.yaml", "read");
	assert_right("work/other.yaml", "write");
	assert_right(NAMED("base"), "read");
	assert_right(".local/state/cgfence/writable", "read");
	assert_right("/etc/cgfence/ceiling.yaml", "read");
	assert_right("/var/log/cgfence/events.jsonl", "deny");
	assert_string_equal(find_path_rule(&scene.policy, RULE_PROTECT, "/var/lib/cgfence", true)
				    ->source.origin,
			    "built in");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(base_is_implied_unless_extends_is_stated),
		SCENE_TEST(files_are_found_beside_the_one_that_extends_them),
		SCENE_TEST(a_users_base_extends_the_shipped_one),
		SCENE_TEST(the_current_folder_supplies_no_named_policy),
		SCENE_TEST(what_cannot_be_loaded_is_blamed_on_its_extends),
		SCENE_TEST(the_number_of_files_is_bounded),
		SCENE_TEST(modes_combine_as_documented),
		SCENE_TEST(without_drops_by_text),
		SCENE_TEST(without_reaches_other_policies_but_spares_a_restatement),
		SCENE_TEST(a_without_that_matches_nothing_is_an_error),
		SCENE_TEST(cgfences_own_files_are_always_restricted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
