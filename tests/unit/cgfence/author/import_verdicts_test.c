/* Each rule gives the other tool's verdict, or a note names it. */
#include <time.h>

#include "base/buffer.h"
#include "cgfence/limits.h"
#include "support/imported.h"
#include "support/scene.h"

#include "support/testing.h"

TEST(two_stars_span_folders_within_a_name)
{
	import_json("claude", "{'sandbox': {'filesystem': {'denyRead': ['**.pem']}}}");
	assert_right("work/a.pem", "deny");
	assert_right("work/sub/a.pem", "deny");
	assert_right("work/sub/a.txt", "write");
	assert_null(strstr(imported.report, "**.pem"));
}

TEST(what_is_opened_again_is_opened_no_further)
{
	import_json("srt", "{'filesystem': {'denyRead': ['**/keys', 'both'], 'allowRead': "
			   "['keys/public', 'both'], 'allowWrite': ['./**', 'keys/new']}}");
	assert_right("work/a", "write");
	assert_right("work/keys/a", "deny");
	assert_right("work/keys/public/a", "read");
	assert_right("work/keys/public/keys/a", "deny");
	assert_right("work/keys/new/a", "write");
	assert_right("work/both/a", "read");
	import_json("srt", "{'filesystem': {'denyRead': ['both/**/'], 'allowRead': ['both']}}");
	assert_right("work/both/a", "deny");
	import_json("srt", "{'filesystem': {'denyRead': ['a*[+-9]key'], 'allowRead': ['a/b']}}");
	assert_right("work/a/b/key", "deny");
	assert_right("work/b/key", "read");
}

TEST(permissions_follow_gitignore)
{
	import_json("claude", "{'permissions': {'deny': ['Read(!early.key)', 'Read(*.key)', "
			      "'Read(!sample.key)', 'Read(secrets/**)', 'Read(!secrets/a/**)', "
			      "'Edit(lib/gen/**)'], 'ask': ['Edit(/go.sum)']}}");
	assert_right("work/a/early.key", "deny");
	assert_right("work/a/sample.key", "write");
	assert_right("work/a/secrets/b", "deny");
	assert_right("work/lib/gen/a", "read");
	assert_right("work/a/lib/gen/a", "write");
	assert_noted("narrower", "Read(!secrets/a/**)");
	assert_noted("narrower", "Edit(/go.sum)");
	assert_false(import_noted("narrower", "Read(!sample.key)"));
}

TEST(codex_can_open_the_git_folder)
{
	scene_shell("git init -q work");
	import_text("codex", "c.toml",
		    "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\n"
		    "filesystem.':workspace_roots' = {'.git' = 'write'}\n");
	assert_right("work/.git/index.lock", "write");
	assert_right("work/.git/hooks/pre-commit", "read");
	assert_noted("narrower", ".git");
	import_text("codex", "c.toml",
		    "default_permissions = 'p'\n[permissions.p]\nextends = ':workspace'\n"
		    "filesystem.':workspace_roots' = {'.git/objects' = 'write'}\n");
	assert_right("work/.git/objects/a", "write");
	assert_right("work/.git/index.lock", "read");
}

TEST(codexs_proxy_only_narrows_the_access_that_is_given)
{
	for (int is_given = 0; is_given <= 1; is_given++) {
		AUTO_FREE char *text =
			xasprintf("sandbox_mode = "
				  "'workspace-write'\nsandbox_workspace_write.network_access = %s\n"
				  "[features.network_proxy]\nenabled = true\ndomains = "
				  "{'*.example.org' = 'allow', 'b.example.org' = 'deny'}\n",
				  is_given ? "true" : "false");

		import_text("codex", "c.toml", text);
		assert_int_equal(import_reaches("a.example.org"), is_given);
		assert_false(import_reaches("b.example.org"));
	}
}

TEST(a_grant_that_the_preset_overrules_is_named)
{
	import_json("srt",
		    "{'filesystem': {'allowWrite': ['~/.docker/buildx', '~/.cargo', '~/out']}}");
	assert_right(".docker/buildx/a", "hide");
	assert_right("out/a", "write");
	assert_noted("narrower", "~/.docker/buildx");
	assert_noted("narrower", "~/.cargo");
	assert_null(strstr(imported.report, "~/out"));
}

TEST(whatever_is_not_taken_is_named)
{
	import_json(
		"claude",
		"{'hooks': {}, 'sandbox': {'enabled': false, 'novel': false, 'allowPty': false, "
		"'network': {'deniedDomainReasons': {'a.example': 'no'}},"
		" 'credentials': {'envVars': [{'name': 'ANTHROPIC_API_KEY', 'mode': 'deny'}]}}}");
	assert_noted("not carried over", "hooks");
	assert_noted("not carried over", "sandbox.novel");
	assert_noted("narrower", "sandbox.enabled");
	assert_noted("wider", "ANTHROPIC_API_KEY");
	assert_null(strstr(imported.report, "allowPty"));
	assert_false(imported.lost_a_restriction);
	import_json("claude", "{'ignorePatterns': ['secret.txt']}");
	assert_contains(imported.report, "secret.txt");
	assert_true(imported.lost_a_restriction);
	import_text("codex", "c.toml",
		    "default_permissions = 'p'\n[mcp_servers.a]\n[permissions.q]\n[permissions.p]\n"
		    "filesystem = {'/srv' = 'denied'}\n[sandbox_workspace_write]\nwritable_roots = "
		    "['/a']\n"
		    "[shell_environment_policy]\nignore_default_excludes = false\n");
	assert_noted("not carried over", "mcp_servers");
	assert_noted("not carried over", "permissions.q");
	assert_noted("not carried over", "sandbox_workspace_write.writable_roots");
	assert_noted("wider", "shell_environment_policy.ignore_default_excludes");
	assert_noted("wider", "/srv");
	assert_true(imported.lost_a_restriction);
}

/* `count` denials, with a number between `before` and `after`. */
static void import_many(size_t count, const char *before, const char *after)
{
	AUTO_BUFFER struct buffer list = { 0 };

	for (size_t i = 0; i < count; i++)
		buffer_printf(&list, "%s'%s%zu%s'", i ? "," : "", before, i, after);
	AUTO_FREE char *text = xasprintf("{'permissions': {'deny': [%s]}}", list.data);
	import_json("claude", text);
}

TEST(many_rules_make_few_notes)
{
	import_many(400, "Bash(tool", ")");
	assert_noted("not carried over", "Bash(tool399)");
	assert_contains(imported.summary, "Bash(tool0), ");
	assert_contains(imported.summary, " more ");
	assert_in_range(strlen(imported.summary), 1, 1500);
}

TEST(what_does_not_fit_is_named)
{
	import_many(LIMIT_PATTERN_RULES, "Read(*.k", ")");
	assert_right("work/a.k199", "deny");
	assert_false(imported.lost_a_restriction);
	import_many(LIMIT_PATTERN_RULES + 1, "Read(*.k", ")");
	assert_noted("wider", "Read(*.k200)");
	assert_true(imported.lost_a_restriction);
}

TEST(a_full_policy_gives_up_exceptions_first)
{
	AUTO_BUFFER struct buffer denied = { 0 };
	AUTO_BUFFER struct buffer allowed = { 0 };

	for (size_t i = 0; i <= LIMIT_PATTERN_RULES; i++) {
		buffer_printf(&denied, ",'d%zu'", i);
		buffer_printf(&allowed, ",'d%zu/open'", i);
	}
	AUTO_FREE char *text = xasprintf("{'filesystem': {'denyRead': [%s], 'allowRead': [%s]}}",
					 denied.data + 1, allowed.data + 1);
	import_json("srt", text);
	assert_right("work/d199/open", "read");
	assert_right("work/d200/open", "deny");
	assert_noted("narrower", "d200");
	assert_false(imported.lost_a_restriction);
}

static double seconds_for(size_t count)
{
	const clock_t start = clock();

	import_many(count, "Bash(", ")");
	return (double)(clock() - start) / CLOCKS_PER_SEC;
}

TEST(time_grows_with_the_size_and_no_faster)
{
	const double small = seconds_for(7000);

	assert_true(seconds_for(8 * 7000) < 24 * small);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(two_stars_span_folders_within_a_name),
		SCENE_TEST(what_is_opened_again_is_opened_no_further),
		SCENE_TEST(permissions_follow_gitignore),
		SCENE_TEST(codex_can_open_the_git_folder),
		SCENE_TEST(codexs_proxy_only_narrows_the_access_that_is_given),
		SCENE_TEST(a_grant_that_the_preset_overrules_is_named),
		SCENE_TEST(whatever_is_not_taken_is_named),
		SCENE_TEST(many_rules_make_few_notes),
		SCENE_TEST(what_does_not_fit_is_named),
		SCENE_TEST(a_full_policy_gives_up_exceptions_first),
		SCENE_TEST(time_grows_with_the_size_and_no_faster),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
