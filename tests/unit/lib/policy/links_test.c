#include <inttypes.h>
#include <unistd.h>

#include "cgfence/limits.h"
#include "policy/resolve/history.h"
#include "rules/find_rule.h"
#include "support/scene.h"

#include "support/testing.h"

static void run_earlier_sandbox(const char *policy)
{
	scene_load(policy);
	assert_int_equal(history_record(&scene.policy, &scene.error), 0);
}

static bool suspected(const char *link)
{
	AUTO_HISTORY struct history history = { 0 };

	assert_int_equal(history_load(scene.home, &history, &scene.error), 0);
	return history_suspects(&history, scene_path(link));
}

TEST(a_restriction_holds_for_every_link_and_the_target)
{
	scene_link(".config", "dotfiles/config");
	scene_link("dotfiles/config/tool", "../../work/tool");
	scene_load("files: {hide: ~/.config/tool/key}");
	assert_right(".config/tool/key", "hide");
	assert_right("dotfiles/config/tool/key", "hide");
	assert_right("work/tool/key", "hide");
	assert_right("work/tool/other", "write");
	assert_non_null(find_waypoint_rule(&scene.policy, scene_path("dotfiles/config/tool")));
}

TEST(a_link_at_the_top_is_followed_for_a_name_at_any_depth)
{
	scene_link("work/.env", "config/real");
	scene_link("work/.claude", "shared");
	scene_load("version: 1");
	assert_right("work/config/real", "deny");
	assert_right("work/config/other", "write");
	assert_right("work/shared/settings.json", "read");
	assert_right("work/shared/notes", "read");
	assert_right("work/shared/CLAUDE.md", "write");
}

TEST(excepts_are_carried_to_the_target)
{
	scene_link("work/conf", "../data");
	scene_link("ref", "real");
	scene_load("files:\n"
		   "  write: ~/data\n"
		   "  read: {path: ~/ref, except: ~/ref/private}\n"
		   "  deny: {path: 'conf/**/*.key', except: ['**/test.key', conf/open]}\n");
	assert_right("data/a/x.key", "deny");
	assert_right("data/a/test.key", "write");
	assert_right("data/open/x.key", "write");
	assert_right("real/a", "read");
	assert_right("real/private/a", "none");
}

TEST(a_linked_except_narrows_but_is_not_planted_to_widen)
{
	scene_link("work/tests", "secrets");
	scene_link("shortcut", "work/samples");
	scene_link("ref/latest", "v2");
	scene_load("files:\n"
		   "  read: {path: ~/ref, except: ~/ref/latest}\n"
		   "  deny: {path: '**/*.pem', except: [tests, ~/shortcut]}\n");
	assert_right("work/secrets/a.pem", "deny");
	assert_right("work/samples/a.pem", "write");
	assert_right("ref/v1/a", "read");
	assert_right("ref/v2/a", "none");
}

TEST(a_projects_link_neither_freezes_it_nor_stops_the_start)
{
	char deep[1200] = "";

	for (size_t i = 0; i + 2 < sizeof(deep); i += 2)
		memcpy(deep + i, "a/", 2);
	scene_shell("git init -q --template= work");
	scene_link("work/.git/hooks", "..");
	scene_link("work/.idea", "/");
	scene_link("work/.claude", "..");
	scene_link("work/.zed", deep);
	scene_load("version: 1");
	assert_right("work/a.c", "write");
	assert_right("work/.idea", "read");
	assert_contains(scene_notes(), "would make a whole project read-only");
	assert_contains(scene_notes(), "path is too long");
	scene_link("work/.vscode", ".");
	scene_load("version: 1");
	assert_right("work/tasks.json", "read");
}

TEST(special_targets_are_left_alone)
{
	scene_link("work/.env", "/dev/null");
	scene_link("loop", "loop");
	scene_load("files: {read: [~/loop/a, /dev/stdin], deny: [~/loop/b, /proc/self/maps, "
		   "/proc/thread-self/io]}");
	assert_right("/dev/null", "write");
	assert_right("loop/b", "deny");
	assert_right("/proc/77/maps", "deny");
	assert_right("/proc/77/task/78/io", "deny");
	assert_contains(scene_notes(), "form a loop");
	FOR_EACH(rule, &scene.policy.paths)
		if (strcmp(rule->source.text, "/dev/stdin") == 0)
			assert_string_equal(rule->pattern, "/proc/self/fd/0");
	scene_workspace("loop");
	assert_refused("version: 1", "form a loop");
}

TEST(symlinked_dotfiles_and_projects_work)
{
	scene_link(".gitconfig", "dotfiles/gitconfig");
	scene_link("project", scene_path("work"));
	scene_link("cache", "disk/cache");
	scene_workspace("project");
	scene_load("files: {write: ~/cache}");
	assert_string_equal(scene_notes(), "");
	assert_string_equal(scene.policy.workspace, scene_path("work"));
	assert_right("dotfiles/gitconfig", "read");
	assert_right("dotfiles/other", "none");
	assert_right("disk/cache/a", "write");
	/* Or the sandbox could point it elsewhere. */
	assert_right("cache", "none");
}

TEST(a_link_under_a_write_grant_does_not_widen)
{
	scene_link("work/out", "/");
	scene_link("work/docs", "src");
	scene_link("cache", "disk");
	scene_link("disk/inner", "../secret");
	scene_link(".gitconfig", "dotfiles/gitconfig");
	scene_load("files: {write: [out, ~/cache], read: [docs, ~/cache/inner]}");
	assert_right("secret/a", "none");
	assert_right("disk/a", "write");
	assert_right("dotfiles/gitconfig", "read");
	assert_int_equal(scene.notes.count, 2);
	assert_contains(scene_notes(), "write out is left out: a sandbox could have made");
	assert_contains(scene_notes(), "read ~/cache/inner is left out");
}

TEST(a_link_under_a_written_pattern_or_in_tmp_does_not_widen)
{
	char folder[] = "/tmp/cgfence-unit-XXXXXX";

	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *link = xasprintf("%s/link", folder);
	scene_link(link, scene_path("secret"));
	scene_link("a.tmp", "private");
	strlist_add(&scene.request.read, link);
	scene_load("files: {write: ~/*.tmp, read: ~/a.tmp}");
	assert_int_equal(unlink(link) | rmdir(folder), 0);
	assert_right("secret", "none");
	assert_right("private", "none");
}

TEST(a_planted_workspace_is_an_error_unless_granted_anyway)
{
	scene_link("shared/project", "../work");
	scene_workspace("shared/project");
	scene_load("version: 1");
	assert_refused("files: {write: ~/shared}", "name that with --workspace");
	scene_load("files: {write: [~/shared, ~/work]}");
}

TEST(history_tells_old_links_from_planted_ones)
{
	scene_link("earlier/old", "../mine");
	scene_link("elsewhere/folder/old", "../../secret");
	run_earlier_sandbox("files: {write: [~/earlier, ~/replaced]}");
	scene_link("earlier/new", "../secret");
	scene_link("replaced", "secret");
	scene_link("unrelated", "also-mine");
	scene_shell("mv elsewhere/folder earlier");
	scene_load("files: {read: [~/earlier/old, ~/earlier/new, ~/earlier/folder/old, ~/replaced, "
		   "~/unrelated]}");
	assert_right("mine", "read");
	assert_right("also-mine", "read");
	assert_right("secret", "none");
	assert_int_equal(scene.notes.count, 3);
}

TEST(history_keeps_the_first_time_and_the_pattern)
{
	run_earlier_sandbox("files: {write: ~/*.tmp}");
	scene_link("work/new", "x");
	scene_link("a.tmp", "x");
	scene_link(".bashrc", "x");
	run_earlier_sandbox("files: {write: [~/*.tmp, ~/more]}");
	assert_true(suspected("work/new"));
	assert_true(suspected("a.tmp"));
	assert_false(suspected(".bashrc"));
}

TEST(history_sees_a_granted_folder_swapped_for_another)
{
	scene_link("prepared/old", "../secret");
	run_earlier_sandbox("version: 1");
	scene_shell("rmdir work; mv prepared work");
	assert_true(suspected("work/old"));
}

TEST(a_full_history_suspects_every_later_link)
{
	scene_link("before", "x");
	scene_load("version: 1");
	for (int i = 0; i <= LIMIT_HISTORY_ENTRIES; i++)
		ARRAY_PUSH(&scene.policy.paths,
			   (struct path_rule){ .kind = RULE_WRITE,
					       .pattern = xasprintf("/nowhere/%d", i) });
	assert_int_equal(history_record(&scene.policy, &scene.error), 0);
	scene_link("after", "x");
	scene_shell("test $(wc -c < .local/state/cgfence/writable) -lt 100");
	assert_false(suspected("before"));
	assert_true(suspected("after"));
}

TEST(a_damaged_history_fails_closed_and_stops_nothing)
{
	static const char *const damaged[] = { "",
					       "cgfence writable 3\nall\n",
					       "cgfence writable 2\n0\n",
					       "cgfence writable 2\nall",
					       "cgfence writable 2\nall\nlink 1\n",
					       "cgfence writable 1\n",
					       "cgfence writable 1\n9\n1 2 3",
					       "cgfence writable 1\n9\n1 2 3 x\n" };

	scene_link("ref", "real");
	for (size_t i = 0; i < COUNT_OF(damaged); i++) {
		scene_file(".local/state/cgfence/writable", damaged[i]);
		run_earlier_sandbox("files: {read: ~/ref}");
		assert_right("real", "none");
		assert_contains(scene_notes(), "remove it to start afresh");
	}
}

TEST(a_link_that_is_made_anew_or_moved_is_no_longer_known)
{
	scene_shell("cd work; ln -s x kept; ln -s x replaced; ln -s x moved");
	run_earlier_sandbox("version: 1");
	scene_shell("cd work; ln -sfn y replaced; mv moved elsewhere");
	run_earlier_sandbox("files: {write: ~/}");
	assert_false(suspected("work/kept"));
	assert_true(suspected("work/replaced"));
	assert_true(suspected("work/elsewhere"));
}

/* Its time lies in the future, as after the clock has stepped back. */
TEST(a_history_of_version_1_is_kept_and_its_times_are_ignored)
{
	const char *place = scene_path("earlier");
	AUTO_FREE char *text = xasprintf("cgfence writable 1\n%" PRId64 "\n%016" PRIx64
					 " 0000000000000000 9000000000000000000 \n",
					 INT64_MAX, history_digest(place, strlen(place)));

	scene_file(".local/state/cgfence/writable", text);
	scene_link("earlier/link", "x");
	scene_link("other/link", "x");
	for (int rewritten = 0; rewritten <= 1; rewritten++) {
		assert_true(suspected("earlier/link"));
		assert_false(suspected("other/link"));
		run_earlier_sandbox("files: {write: ~/earlier}");
	}
}

TEST(dotfiles_outlast_a_sandbox_that_could_write_the_home)
{
	scene_link(".config/git/config", "../../dotfiles/gitconfig");
	run_earlier_sandbox("files: {write: ~/}");
	scene_link(".inputrc", "secret");
	scene_load("version: 1");
	assert_right("dotfiles/gitconfig", "read");
	assert_right("secret", "none");
}

TEST(a_home_that_cannot_hold_a_history_stops_nothing)
{
	scene_file(".local", "");
	scene_link("ref", "real");
	run_earlier_sandbox("files: {read: ~/ref}");
	assert_right("real", "read");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_restriction_holds_for_every_link_and_the_target),
		SCENE_TEST(a_link_at_the_top_is_followed_for_a_name_at_any_depth),
		SCENE_TEST(excepts_are_carried_to_the_target),
		SCENE_TEST(a_linked_except_narrows_but_is_not_planted_to_widen),
		SCENE_TEST(a_projects_link_neither_freezes_it_nor_stops_the_start),
		SCENE_TEST(special_targets_are_left_alone),
		SCENE_TEST(symlinked_dotfiles_and_projects_work),
		SCENE_TEST(a_link_under_a_write_grant_does_not_widen),
		SCENE_TEST(a_link_under_a_written_pattern_or_in_tmp_does_not_widen),
		SCENE_TEST(a_planted_workspace_is_an_error_unless_granted_anyway),
		SCENE_TEST(history_tells_old_links_from_planted_ones),
		SCENE_TEST(history_keeps_the_first_time_and_the_pattern),
		SCENE_TEST(history_sees_a_granted_folder_swapped_for_another),
		SCENE_TEST(a_full_history_suspects_every_later_link),
		SCENE_TEST(a_damaged_history_fails_closed_and_stops_nothing),
		SCENE_TEST(a_link_that_is_made_anew_or_moved_is_no_longer_known),
		SCENE_TEST(a_history_of_version_1_is_kept_and_its_times_are_ignored),
		SCENE_TEST(dotfiles_outlast_a_sandbox_that_could_write_the_home),
		SCENE_TEST(a_home_that_cannot_hold_a_history_stops_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
