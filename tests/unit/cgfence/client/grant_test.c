#include <unistd.h>

#include "cgfence/client/grant.h"
#include "cgfence/client/pending.h"
#include "cgfence/client/remembered.h"
#include "cgfence/view/banner.h"
#include "rules/find_rule.h"
#include "rules/json.h"

#include "support/scene.h"
#include "support/testing.h"

static int prepare(const char *kind, const char *target, json_t **ret)
{
	assert_int_equal(scene_resolve(), 0);
	json_auto_t *shown =
		json_pack("{s:{s:i,s:s},s:o}", "sandbox", "owner", (int)geteuid(), "kind", "run",
			  "request", policy_spec_to_json(&scene.request));

	return grant_prepare(shown, &(struct access){ kind, (char *)target }, ret, &scene.error);
}

TEST(a_grant_holds_only_its_own_rules)
{
	AUTO_POLICY struct policy rules = { 0 };
	json_auto_t *prepared = NULL;

	scene_file("cache/file", "");
	assert_int_equal(prepare("write", scene_path("work/../cache"), &prepared), 0);
	assert_string_equal(json_get_text(prepared, "target"), scene_path("cache"));
	assert_int_equal(
		policy_from_json(json_object_get(prepared, "policy"), &rules, &scene.error), 0);
	assert_non_null(find_path_rule(&rules, RULE_WRITE, scene_path("cache/file"), false));
	assert_non_null(find_path_rule(&rules, RULE_DENY, scene_path("cache/a/.env"), false));
	assert_null(find_path_rule(&rules, RULE_WRITE, scene_path("work/file"), false));
	assert_null(find_path_rule(&rules, RULE_READ, "/usr", true));
}

TEST(a_flag_that_was_overruled_can_be_granted)
{
	json_auto_t *prepared = NULL;

	strlist_add(&scene.request.read, scene_path(".ssh/config"));
	assert_int_equal(prepare("read", scene_path(".ssh/config"), &prepared), 0);
}

TEST(only_a_folder_can_be_listed)
{
	json_auto_t *prepared = NULL;

	scene_file("notes/diary", "");
	assert_int_equal(prepare("list", scene_path("notes/diary"), &prepared), -EINVAL);
	assert_contains(scene.error.text, "it is no folder");
	assert_int_equal(prepare("list", scene_path("notes"), &prepared), 0);
	assert_string_equal(json_get_text(prepared, "target"), scene_path("notes"));

	scene_load("files: {list: [~/notes, ~/notes/diary]}");
	assert_non_null(find_path_rule(&scene.policy, RULE_READ, scene_path("notes"), true));
	assert_right("notes/diary", "none");
	assert_contains(scene_notes(), "it is no folder");
	assert_refused("files: {list: ~/notes/*}", "takes no wildcard");
}

TEST(hosts_are_checked)
{
	json_auto_t *prepared = NULL;

	assert_int_equal(prepare("host", "192.0.2.4:x", &prepared), -EINVAL);
	assert_int_equal(prepare("host", "example.org:22", &prepared), 0);
	assert_int_equal(
		json_array_size(json_object_get(json_object_get(prepared, "policy"), "hosts")), 1);
}

static size_t remembered_count(void)
{
	json_auto_t *list = NULL;

	assert_int_equal(remembered_list(&scene.policy, &list, &scene.error), 0);
	return json_array_size(list);
}

TEST(always_is_kept_by_workspace_and_policy)
{
	const struct access access = { "read", "/a\n\xff" };

	assert_int_equal(scene_resolve(), 0);
	assert_int_equal(remembered_set(&scene.policy, &access, true, &scene.error), 0);
	assert_int_equal(remembered_set(&scene.policy, &access, true, &scene.error), 0);
	assert_int_equal(remembered_count(), 1);
	scene.policy.name[0] = 'c';
	assert_int_equal(remembered_count(), 0);
	scene.policy.name[0] = 'b';
	assert_int_equal(remembered_set(&scene.policy, &access, false, &scene.error), 0);
	assert_int_equal(remembered_count(), 0);

	scene_file(".config/cgfence/always.json", "{\n oops");
	assert_int_equal(remembered_set(&scene.policy, &access, true, &scene.error), -EINVAL);
	assert_contains(scene.error.text, "always.json:2:");
}

TEST(the_opening_line)
{
	const struct strlist none = { 0 };

	scene_load(
		"version: 1\nfiles: {write: [~/a, ~/b, ~/c]}\nnetwork: {allow: [example.org]}\n");
	assert_text(banner_text("box", &scene.policy, &none),
		    "box can edit ~/work (live), ~/a and 2 more and can reach example.org.");
	scene_load("files: {write: [{path: ~/.cache, except: ~/.cache/*}, {path: ~/a, except: "
		   "~/a/b}]}");
	assert_text(banner_text("box", &scene.policy, &none),
		    "box can edit ~/work (live), part of ~/a and can reach no network.");
	scene_load("version: 1\nwithout: [\"${workspace}\"]\n");
	assert_text(banner_text("box", &scene.policy, &none),
		    "box can edit only temporary files and can reach no network.");
}

TEST(the_opening_line_names_the_top_of_the_checkout)
{
	const struct strlist none = { 0 };

	scene_shell("git init -q 'my repo'; mkdir -p 'my repo/apps/web'");
	scene_workspace("my repo/apps/web");
	scene_load("version: 1");
	assert_text(banner_text("box", &scene.policy, &none),
		    "box can edit ~/my repo/apps/web (live), ~/my repo/.git and can reach no "
		    "network. Git commands that change files outside this folder are refused; for "
		    "those, use --workspace ~/'my repo'.");
	scene_load("files: {write: ~/my repo}");
	AUTO_FREE char *with_top = banner_text("box", &scene.policy, &none);
	assert_null(strstr(with_top, "--workspace"));
	scene_workspace("my repo");
	scene_load("version: 1");
	assert_text(banner_text("box", &scene.policy, &none),
		    "box can edit ~/my repo (live) and can reach no network.");
}

static void happen(struct pending_list *list, const char *type, const char *target,
		   const char *request)
{
	json_auto_t *event = json_pack("{s:s,s:s,s:s,s:s,s:s,s:s,s:s*}", "type", type, "sandbox_id",
				       "1", "verdict", "denied", "access", "read", "target", target,
				       "scope", target, "request", request);

	pending_take_event(list, event);
}

TEST(what_watch_asks_about)
{
	AUTO(pending_list_done) struct pending_list list = { 0 };

	happen(&list, "denial", "/a", NULL);
	happen(&list, "denial", "/a", NULL);
	happen(&list, "denial", "/b", NULL);
	assert_int_equal(list.count, 2);
	const unsigned long turn = list.turn;
	happen(&list, "request", "/b", "r1");
	assert_int_equal(list.count, 2);
	assert_string_equal(list.items[0].access.target, "/b");
	assert_int_not_equal(list.turn, turn);
	happen(&list, "grant", "/really-b", "r1");
	pending_drop_first(&list, true);
	happen(&list, "denial", "/a", NULL);
	assert_int_equal(list.count, 0);
	happen(&list, "denial", "/c", NULL);
	happen(&list, "denial", "/d/e", NULL);
	happen(&list, "grant", "/d", NULL);
	assert_int_equal(list.count, 1);
	happen(&list, "stop", "", NULL);
	assert_int_equal(list.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_grant_holds_only_its_own_rules),
		SCENE_TEST(a_flag_that_was_overruled_can_be_granted),
		SCENE_TEST(only_a_folder_can_be_listed),
		SCENE_TEST(hosts_are_checked),
		SCENE_TEST(always_is_kept_by_workspace_and_policy),
		SCENE_TEST(the_opening_line),
		SCENE_TEST(the_opening_line_names_the_top_of_the_checkout),
		cmocka_unit_test(what_watch_asks_about),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
