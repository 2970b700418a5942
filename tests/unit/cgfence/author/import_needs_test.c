/* Whatever the settings restrict, the agent can start. */
#include <sys/stat.h>

#include "policy/resolve/agent.h"
#include "support/imported.h"
#include "support/scene.h"

#include "support/testing.h"

#define PROGRAM "tools/claude/versions/1"

static void install_claude(void)
{
	scene_file(PROGRAM, "");
	assert_int_equal(chmod(scene_path(PROGRAM), 0755), 0);
	scene_link("bin/claude", scene_path(PROGRAM));
	scene.request.command = program_on_path("claude", scene_path("bin"));
}

static void assert_claude_starts(void)
{
	assert_right(PROGRAM, "read");
	assert_right(".claude.json", "read");
	assert_right(".claude/settings.json", "read");
	assert_right(".claude/.credentials.json", "write");
	assert_right(".claude/history.jsonl", "write");
	assert_right("/tmp/cgfence-unit-tmp/a", "write");
	assert_right("/dev/null", "write");
	assert_right("/usr/bin/env", "read");
	assert_right("/etc/ssl/certs/ca-certificates.crt", "read");
	assert_true(import_reaches("api.anthropic.com"));
}

TEST(a_denied_home_keeps_the_agent_and_the_workspace)
{
	install_claude();
	import_json("claude", "{'sandbox': {'filesystem': {'denyRead': ['~/']}}}");
	assert_claude_starts();
	assert_right("work/a", "write");
	assert_right(".bashrc", "deny");
	assert_right("tools/other", "deny");
	assert_noted("wider", "~/");
	assert_false(imported.lost_a_restriction);
	assert_true(strlist_has(&scene.policy.env_set, "GIT_CONFIG_GLOBAL=/dev/null"));
}

TEST(no_restriction_stops_claude)
{
	static const char *const rules[] = {
		"Read(//**)",         "Read(~/**)",
		"Read(~/.*)",         "Read(~/.claude/*)",
		"Read(//**/*.json)",  "Read(~/.claude/.credentials.json)",
		"Read(~/tools)",      "Read(//etc/**)",
		"Read(//usr/**)",     "Edit(//**)",
		"Edit(~/.claude/**)", "Read(//**/*.crt)",
		"WebFetch(domain:*)", "WebFetch(domain:*.anthropic.com)",
	};

	install_claude();
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		AUTO_FREE char *text = xasprintf("{'permissions': {'deny': ['%s']}}", rules[i]);

		strlist_adopt(&scene.request.environment, xasprintf("PATH=%s", scene_path("bin")));
		import_json("claude", text);
		assert_claude_starts();
		assert_noted("wider", rules[i]);
	}
}

TEST(only_what_is_needed_is_spared)
{
	import_json("claude", "{'permissions': {'allow': ['Edit(~/**)'], 'deny': "
			      "['Read(~/.claude/**)', 'Read(//etc/passwd)']}}");
	assert_right(".claude/.credentials.json", "write");
	assert_right(".claude/projects/other/a", "none");
	assert_right(".claude/CLAUDE.md", "read");
	assert_right("notes", "write");
	assert_right("/etc/passwd", "deny");
	assert_right("/etc/group", "read");
	assert_false(import_noted("wider", "Read(//etc/passwd)"));
	assert_false(strlist_has(&scene.policy.env_set, "GIT_CONFIG_GLOBAL=/dev/null"));
}

TEST(a_planted_agent_is_no_exception)
{
	scene_file("secret/node_modules/x", "");
	assert_int_equal(chmod(scene_path("secret/node_modules/x"), 0755), 0);
	scene_link("work/claude", "../secret/node_modules/x");
	scene.request.command = program_on_path(scene_path("work/claude"), NULL);
	scene_load("extends: claude-code\nfiles: {read: [~/secret, ~/open], deny: {path: ~/secret, "
		   "except: '${agent_files}'}}");
	assert_right("secret/node_modules/x", "deny");
	assert_right("open/a", "read");
}

TEST(an_import_in_the_home_serves_its_projects)
{
	scene_workspace(scene.home);
	import_json("srt", "{'filesystem': {'denyRead': ['~'], 'allowRead': ['.']}}");
	scene_workspace("work");
	assert_int_equal(scene_resolve(), 0);
	assert_right("work/a", "read");
	assert_right(".bashrc", "deny");
}

TEST(a_denial_that_spares_the_model_still_beats_what_is_allowed)
{
	import_json("claude", "{'sandbox': {'network': {'deniedDomains': ['*.anthropic.com'], "
			      "'allowedDomains': ['*', 'a.example', 'www.anthropic.com']}},"
			      " 'env': {'ANTHROPIC_BASE_URL': 'https://me:pw@llm.example/v1'}}");
	assert_true(import_reaches("api.anthropic.com") && import_reaches("llm.example"));
	assert_true(import_reaches("a.example"));
	assert_false(import_reaches("www.anthropic.com"));
	assert_noted("narrower", "*");
	assert_noted("wider", "env.ANTHROPIC_BASE_URL");
}

TEST(no_restriction_stops_codex)
{
	import_text(
		"codex", "c.toml",
		"default_permissions = 'p'\nmodel_provider = 'm'\n"
		"[model_providers.m]\nbase_url = 'https://llm.example/v1'\nenv_key = 'M_API_KEY'\n"
		"[permissions.p]\nextends = ':workspace'\nfilesystem = {'~' = 'deny'}\n"
		"network.domains = {'*' = 'deny'}\n"
		"[shell_environment_policy]\nfilters = {'*' = 'exclude'}\nset = {HOME = '/x'}\n");
	assert_right(".codex/auth.json", "write");
	assert_right(".codex/config.toml", "read");
	assert_right("work/a", "write");
	assert_right(".bashrc", "deny");
	assert_true(import_reaches("api.openai.com") && import_reaches("llm.example"));
	assert_false(import_reaches("example.org"));
	assert_true(strlist_has(&scene.policy.env_drop, "*"));
	assert_true(strlist_has(&scene.policy.env_keep, "PATH"));
	assert_true(strlist_has(&scene.policy.env_keep, "M_API_KEY"));
	assert_false(strlist_has(&scene.policy.env_set, "HOME=/x"));
	import_text("codex", "c.toml",
		    "default_permissions = 'p'\n[permissions.p.filesystem]\n'~/.codex/rules' = "
		    "'deny'\n'~/.codex/skills' = 'deny'\n");
	assert_right(".codex/rules/a", "read");
	assert_right(".codex/skills/a", "deny");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_denied_home_keeps_the_agent_and_the_workspace),
		SCENE_TEST(no_restriction_stops_claude),
		SCENE_TEST(only_what_is_needed_is_spared),
		SCENE_TEST(a_planted_agent_is_no_exception),
		SCENE_TEST(an_import_in_the_home_serves_its_projects),
		SCENE_TEST(a_denial_that_spares_the_model_still_beats_what_is_allowed),
		SCENE_TEST(no_restriction_stops_codex),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
