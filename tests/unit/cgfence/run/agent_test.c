#include "cgfence/run/agent.h"

#include "support/testing.h"

/* The adapted command line, then its notes. */
static char *adapt(const char *line, bool enforcing)
{
	AUTO_STRLIST struct strlist words = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	AUTO_FREE char *copy = xstrdup(line);
	char *rest = copy;

	for (const char *word; (word = strsep(&rest, " "));)
		strlist_add(&words, word);
	agent_adapt(&words, enforcing, &notes);
	FOR_EACH(note, &notes)
		strlist_add(&words, *note);
	return strlist_join(&words, " ");
}

TEST(other_commands_are_left_alone)
{
	assert_text(adapt("env claude -s workspace-write", true), "env claude -s workspace-write");
}

TEST(claude_keeps_the_users_settings)
{
	AUTO_FREE char *merged =
		adapt("/bin/claude --settings={\"model\":\"m\",\"sandbox\":{\"enabled\":"
		      "true},\"hooks\":{\"PostToolUse\":[1]}} -p",
		      true);
	AUTO_FREE char *prompt = adapt("claude -- --settings x", true);
	AUTO_FREE char *file = adapt("claude --settings mine.json", true);

	assert_contains(merged,
			"/bin/claude --settings={\"model\":\"m\",\"sandbox\":{\"enabled\":false},"
			"\"hooks\":{\"PostToolUse\":[1,{");
	assert_contains(merged, "PostToolUseFailure");
	assert_contains(merged, "} -p Claude Code's own sandbox is off");
	assert_contains(prompt, "} -- --settings x");
	assert_contains(file, "claude --settings mine.json --settings mine.json takes the place");
}

TEST(codex_stays_read_only_if_asked)
{
	AUTO_FREE char *writing = adapt("codex exec --sandbox=workspace-write hi", true);
	AUTO_FREE char *reading = adapt("codex -s read-only", true);

	assert_contains(writing, "exec --sandbox=danger-full-access hi Codex's own sandbox is off");
	assert_contains(reading, "hook codex");
	assert_null(strstr(reading, "danger"));
}

TEST(audit_mode_leaves_their_sandboxes_on)
{
	AUTO_FREE char *claude = adapt("claude", false);
	AUTO_FREE char *codex = adapt("codex -s workspace-write", false);

	assert_null(strstr(claude, "sandbox"));
	assert_null(strstr(codex, "danger"));
}

TEST(managing_an_agent_draws_a_note)
{
	AUTO_FREE char *managing = adapt("/bin/claude mcp add x", true);
	AUTO_FREE char *asking = adapt("/bin/claude -p mcp", true);

	assert_contains(managing, "run /bin/claude directly");
	assert_null(strstr(asking, "directly"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_commands_are_left_alone),
		cmocka_unit_test(claude_keeps_the_users_settings),
		cmocka_unit_test(codex_stays_read_only_if_asked),
		cmocka_unit_test(audit_mode_leaves_their_sandboxes_on),
		cmocka_unit_test(managing_an_agent_draws_a_note),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
