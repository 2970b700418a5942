#include "policy/typos.h"

#include "support/scene.h"

#include "support/testing.h"

static void live_in_the_home(void)
{
	scene_shell(
		"mkdir -p .nvm .config/github .claude/plan .codex/logs .cargo/git .local/share "
		"Documents python3.12 work/src work/secrets work/.venv 'work/app/[id]' work/a/b; "
		"touch .bashrc .nvimrc .zshrc~ .zlogins work/.nvimrc work/Makefile work/.envs");
}

/* `expected` is part of the only warning, or NULL if there is none. */
static void expect(const char *policy, const char *expected)
{
	AUTO_STRLIST struct strlist warnings = { 0 };

	scene_load(policy);
	policy_typos(&scene.policy, &warnings);
	if (warnings.count != (expected != NULL))
		fail_msg("%s: %zu warnings: %s", policy, warnings.count,
			 warnings.count ? warnings.items[0] : "");
	if (expected)
		assert_contains(warnings.items[0], expected);
}

TEST(a_slip_comes_with_what_was_meant)
{
	static const char *const cases[][2] = {
		{ "files: {deny: secrest}",
		  "policy.yaml:1:15: secrest names nothing that exists; did you mean secrets?" },
		{ "files: {deny: secrets}", NULL },
		{ "files: {deny: [secret, secrets]}", NULL },
		{ "files: {deny: not-made-yet}", NULL },
		{ "files: {protect: 'scr/**/*.c'}", "mean src/**/*.c?" },
		{ "files: {protect: makefile}", "mean Makefile?" },
		{ "files: {read: ~/Documnets/a}", "mean ~/Documents/a?" },
		{ "files: {hide: ~/.shh}", "mean ~/.ssh?" },
		{ "files: {deny: /secrets}", "mean secrets?" },
		{ "files: {deny: /Documents}", "mean ~/Documents?" },
		{ "files: {deny: etc/passwd}", "mean /etc/passwd?" },
		{ "files: {deny: 'a\\b'}", "mean a/b?" },
		{ "files: {write: ~/.npm}", NULL },
		{ "files: {read: ~/python3.11}", NULL },
		{ "files: {deny: .env}", NULL },
		{ "extends: []\nfiles: {write: ~/.claude/plans}", NULL },
	};

	live_in_the_home();
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect(cases[i][0], cases[i][1]);
}

TEST(a_shells_wildcards_in_a_restriction_are_pointed_out)
{
	static const char *const cases[][2] = {
		{ "files: {deny: '**/*.{pem,key}'}", "has {pem,key}, which matches only" },
		{ "files: {protect: 'log[0-9]'}", "has [0-9]" },
		{ "files: {hide: 'a{1..3}'}", "has {1..3}" },
		{ "exec: {deny: '/usr/bin/{curl,wget}'}", "has {curl,wget}" },
		{ "files: {read: '*.{c,h}'}", NULL },
		{ "files: {deny: '${env:A:-/a,b}/{name}'}", NULL },
		{ "files: {deny: 'app/[id]/new'}", NULL },
	};

	live_in_the_home();
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect(cases[i][0], cases[i][1]);
}

TEST(the_shipped_policies_draw_no_warning)
{
	live_in_the_home();
	expect("extends: [claude-code, codex, gemini, browser, git-ssh, go, gpu, node, python, "
	       "rust, "
	       "strict, read-only]",
	       NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_slip_comes_with_what_was_meant),
		SCENE_TEST(a_shells_wildcards_in_a_restriction_are_pointed_out),
		SCENE_TEST(the_shipped_policies_draw_no_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
