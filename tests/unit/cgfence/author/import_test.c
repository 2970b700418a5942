#include "decide/hosts.h"
#include "support/imported.h"
#include "support/scene.h"

#include "support/testing.h"

TEST(srt_keeps_its_order_of_precedence)
{
	import_text("srt", "s.json",
		    "{\"filesystem\": {\"denyRead\": [\"~/docs\", \"**/*.{key,pem}\"], "
		    "\"allowRead\": [\"~/docs/open\"],"
		    " \"allowWrite\": [\".\", \"~/out\", \"~/[ab]\"], \"denyWrite\": "
		    "[\"~/out/keep\"], \"allowGitConfig\": true},"
		    " \"network\": {\"allowedDomains\": [\"*.example.org\"], \"deniedDomains\": "
		    "[\"bad.example.org\"], \"httpProxyPort\": 1},"
		    " \"credentials\": {\"files\": [{\"path\": \"token\", \"mode\": \"mask\"}], "
		    "\"envVars\": [{\"name\": \"A\", \"mode\": \"deny\"},"
		    " {\"name\": \"B\", \"mode\": \"mask\", \"injectHosts\": "
		    "[\"a.example.org\"]}]}, \"novel\": 1}");
	assert_right("docs/a", "deny");
	assert_right("docs/open/a", "read");
	assert_right("work/a/b.pem", "deny");
	assert_right("work/token", "deny");
	assert_right("work/a", "write");
	assert_right("out/a", "write");
	assert_right("out/keep", "read");
	assert_right("[ab]", "none");
	assert_right("b", "write");
	assert_true(import_reaches("a.example.org"));
	assert_false(import_reaches("bad.example.org"));
	assert_true(strlist_has(&scene.policy.env_drop, "A"));
	assert_int_equal(scene.policy.secrets.count, 1);
	assert_noted("not carried over", "filesystem.allowGitConfig");
	assert_noted("not carried over", "network.httpProxyPort");
	assert_noted("not carried over", "novel");
	assert_noted("wider", "~/[ab]");
	assert_noted("narrower", "**/*.{key,pem}");
	assert_false(imported.lost_a_restriction);
}

TEST(srt_does_not_write_an_unlisted_workspace)
{
	import_text("srt", "s.json", "\xef\xbb\xbf{\"filesystem\": {\"allowWrite\": \"out\"}}");
	assert_right("work/a", "read");
	assert_right("work/out/a", "write");
}

TEST(a_restriction_that_cannot_be_kept_is_a_failure)
{
	static const char *const cases[] = {
		"{\"filesystem\": {\"denyRead\": [\"a/*/../b\"]}}",
		"{\"filesystem\": {\"denyWrite\": [7]}}",
		"{\"filesystem\": {\"denyRead\": [\"${tmp}/a\"]}}",
		"{\"credentials\": {\"files\": [\"~/token\"]}}",
		"{\"sandbox\": {\"filesystem\": {\"denyRead\": [\"a\"]}}}",
		"{\"network\": {\"deniedDomains\": [\"a?.example.org\"]}}",
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		import_text("srt", "s.json", cases[i]);
		assert_true(imported.lost_a_restriction);
	}
}

static const char claude_settings[] =
	"{\"model\": \"x\", \"sandbox\": {\"enabled\": true, \"excludedCommands\": [\"docker\"],"
	" \"filesystem\": {\"allowWrite\": [\"./cache\", \"//srv/a\"], \"ask\": [{\"path\": "
	"\"~/asked\", \"access\": \"read\"}]},"
	" \"network\": {\"allow\": [\"a.example\", {\"domain\": \"b.example\", \"access\": "
	"\"read\"}], \"allowLocalPorts\": [5432]}},"
	" \"permissions\": {\"allow\": [\"Read(//srv/b)\", \"Edit(/docs)\", "
	"\"WebFetch(domain:c.example)\", \"Bash(ls)\"],"
	" \"deny\": [\"Read(*.key)\", \"Edit(/Makefile)\", \"Read(./secrets/**)\"]}}";

TEST(claude_merges_its_sandbox_and_permissions)
{
	import_text("claude", "work/.claude/settings.json", claude_settings);
	assert_right("/srv/a/x", "write");
	assert_right("/srv/b/x", "read");
	assert_right("/docs/x", "none");
	assert_right("asked", "deny");
	assert_right("work/deep/a.key", "deny");
	assert_right("work/secrets/a", "deny");
	assert_right("work/Makefile", "read");
	assert_right("work/a/Makefile", "write");
	assert_right(".claude/cache/a", "read");
	assert_true(import_reaches("a.example") && import_reaches("c.example") &&
		    import_reaches("api.anthropic.com"));
	assert_false(import_reaches("b.example"));
	assert_int_equal(scene.policy.addresses.items[0].ports.first, 5432);
	assert_contains(imported.report, "Bash(ls)");
	assert_contains(imported.report, "sandbox.excludedCommands");
	assert_null(strstr(imported.report, "model"));
}

TEST(claudes_user_settings_start_paths_in_their_own_folder)
{
	import_text("claude", ".claude/settings.json", claude_settings);
	assert_right(".claude/cache/a", "write");
	assert_right(".claude/docs/a", "write");
	assert_right("work/Makefile", "write");
}

TEST(codex_older_form)
{
	import_text(
		"codex", "c.toml",
		"profile = 'p'\nsandbox_mode = 'read-only'\n[profiles.p]\nsandbox_mode = "
		"'workspace-write'\n"
		"[sandbox_workspace_write]\nwritable_roots = ['/srv/a']\nnetwork_access = true\n"
		"[shell_environment_policy]\nexclude = ['Acme_*']\nset = {CI = '1'}\ninherit = "
		"'core'\n");
	assert_right("work/a", "write");
	assert_right("work/.git/index", "read");
	assert_right("/srv/a/x", "write");
	assert_right("/srv/a/.git/config", "read");
	assert_true(strlist_has(&scene.policy.env_drop, "ACME_*"));
	assert_true(strlist_has(&scene.policy.env_set, "CI=1"));
	assert_contains(imported.report, "narrower: network_access");
	assert_noted("wider", "shell_environment_policy.inherit");
	import_text("codex", "c.toml", "model = 'x'\n");
	assert_right("work/a", "read");
}

TEST(codex_profiles_let_the_most_specific_path_win)
{
	import_text(
		"codex", "c.toml",
		"default_permissions = 'mine'\n"
		"[permissions.team]\nextends = ':workspace'\n"
		"[permissions.team.filesystem]\n':minimal' = 'read'\n':odd' = 'read'\n'/srv' = "
		"'deny'\n"
		"[permissions.mine]\nextends = 'team'\nworkspace_roots = {'/more' = true, '/not' = "
		"false}\n"
		"[permissions.mine.filesystem]\n'/srv/open' = 'write'\n'/srv/open/ro' = 'read'\n"
		"':workspace_roots' = {docs = 'read', 'docs/new' = 'write', '**/*.key' = 'none'}\n"
		"[permissions.mine.network]\nenabled = true\nmode = 'limited'\nproxy_url = 'x'\n"
		"domains = {'**.example.org' = 'allow', 'bad.example.org' = 'deny'}\n");
	assert_right("work/a", "write");
	assert_right("work/docs/a", "read");
	assert_right("work/docs/new/a", "write");
	assert_right("work/docs/new/a.key", "deny");
	assert_right("/more/a", "write");
	assert_right("/more/docs/a", "read");
	assert_right("/not/a", "none");
	assert_right("/srv/a", "deny");
	assert_right("/srv/open/a", "write");
	assert_right("/srv/open/ro/a", "read");
	assert_true(import_reaches("example.org") && import_reaches("a.example.org"));
	assert_false(import_reaches("bad.example.org"));
	assert_int_equal(find_host_rule(&scene.policy, "example.org", 443)->methods.count, 3);
	assert_contains(imported.report, "permissions.mine.filesystem.:odd");
	assert_contains(imported.report, "permissions.mine.network.proxy_url");
	import_text("codex", "c.toml",
		    "default_permissions = 'a'\n[permissions.a]\nextends = 'a'\n");
	assert_true(imported.lost_a_restriction);
	assert_right("work/a", "read");
}

TEST(bad_files_get_their_place)
{
	assert_int_equal(import_try("codex", "c.toml", "a = 1\nb = \n"), -EINVAL);
	assert_contains(scene.error.text, "c.toml:2:");
	assert_int_equal(import_try("srt", "s.json", "{\n\"a\": 1,\n\"a\": 2}"), -EINVAL);
	assert_contains(scene.error.text, "s.json:3:");
	assert_int_equal(import_try("claude", "s.json", "[]"), -EINVAL);
	assert_int_equal(import_try("srt", "none.json", NULL), -ENOENT);
	assert_int_equal(import_try("docker", "s.json", NULL), -ENOEXEC);
}

TEST(no_name_can_forge_a_rule)
{
	import_text("srt", "s\n.json",
		    "{\"filesystem\": {\"allowWrite\": [\"/a\\\"\\n    - /etc\\u001b\\u2028\"]}, "
		    "\"x\\nmode: audit\": 1}");
	assert_right("/a\"\n    - /etc\x1b\xe2\x80\xa8", "write");
	assert_right("/etc/passwd", "read");
	assert_false(scene.policy.audit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(srt_keeps_its_order_of_precedence),
		SCENE_TEST(srt_does_not_write_an_unlisted_workspace),
		SCENE_TEST(a_restriction_that_cannot_be_kept_is_a_failure),
		SCENE_TEST(claude_merges_its_sandbox_and_permissions),
		SCENE_TEST(claudes_user_settings_start_paths_in_their_own_folder),
		SCENE_TEST(codex_older_form),
		SCENE_TEST(codex_profiles_let_the_most_specific_path_win),
		SCENE_TEST(bad_files_get_their_place),
		SCENE_TEST(no_name_can_forge_a_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
