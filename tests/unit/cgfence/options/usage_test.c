/* Command lines that are answered before any daemon is asked. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/strlist.h"
#include "cgfence/options/dispatch.h"
#include "cgfence/view/describe.h"
#include "cgfence/view/policy_summary.h"

#include "support/testing.h"

static int cgfence(const char *line, struct buffer *output)
{
	AUTO_CLOSE int fd = memfd_create("output", 0);
	AUTO_STRLIST struct strlist words = { 0 };
	AUTO_FREE char *copy = xasprintf("cgfence%s%s", *line ? " " : "", line);
	char *rest = copy;
	int status = 0;

	for (const char *word; (word = strsep(&rest, " "));)
		strlist_add(&words, word);
	ARRAY_PUSH(&words, NULL);
	fflush(NULL);
	const pid_t pid = fork();
	if (pid == 0) {
		dup2(fd, STDOUT_FILENO);
		dup2(fd, STDERR_FILENO);
		exit(cli_dispatch((int)words.count - 1, words.items));
	}
	assert_int_equal(waitpid(pid, &status, 0), pid);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(fd_read_all(fd, 1 << 20, output), 0);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void expect(const char *line, int status, const char *words)
{
	AUTO_BUFFER struct buffer output = { 0 };
	const int actual = cgfence(line, &output);

	if (actual != status || !strstr(buffer_text(&output), words))
		fail_msg("`%s` exited %d with: %s", line, actual, buffer_text(&output));
}

static void test_every_command_has_help(void **state)
{
	static const char *const names[] = { "run",    "attach",  "detach", "ps",    "show",
					     "stop",   "status",  "doctor", "check", "explain",
					     "events", "unload",  "reload", "allow", "revoke",
					     "why",    "request", "hook",   "watch" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *line = xasprintf("%s --help", names[i]);
		AUTO_FREE char *example = xasprintf("Examples:\n  cgfence %s", names[i]);
		AUTO_FREE char *listed = xasprintf("\n  %s ", names[i]);

		expect(line, 0, example);
		expect("--help", 0, listed);
	}
	expect("help run", 0, "--keep-fd N");
	expect("--version", 0, "cgfence " CGFENCE_VERSION "\n");
	expect("", 2, "Usage: cgfence COMMAND");
}

static void test_wrong_commands(void **state)
{
	(void)state;
	expect("stauts", 2, "Did you mean `status`?");
	expect("rnu", 2, "Did you mean `run`?");
	expect("help logs", 2, "Did you mean `events`?");
	expect("claude", 2, "cgfence run -- PROGRAM");
	expect("--json ps", 2, "a command comes before its options");

	expect("a\033[2J\nb", 2, "`a\\x1b[2J\\x0ab`");
}

static void test_wrong_arguments(void **state)
{
	(void)state;
	expect("run", 125, "it needs -- COMMAND");
	expect("run --wirte /x true", 125, "Did you mean --write?");
	expect("run --nonsense=1 true", 125, "there is no option --nonsense.");
	expect("run -x true", 125, "there is no option -x.");
	expect("run --name", 125, "--name needs a NAME");
	expect("run --write= true", 125, "the PATH after --write is empty");
	expect("run --name a --name b true", 125, "only once");
	expect("run --audit=no true", 125, "--audit takes no value");
	expect("run --ttl 8 true", 125, "--ttl takes a time from 1s to 365d");
	expect("allow box", 2, "exactly one of");
	expect("allow box --read /a --host b", 2, "exactly one of");
	expect("allow box --read /a --for 0s", 2, "--for takes a time");
	expect("allow box --read /a --for 1m --always", 2, "not both");
	expect("request --read /a", 2, "--reason");
	expect("request --read /a --reason b", 2, "use `cgfence allow`");
	expect("hook other", 2, "`claude` or `codex`");
	expect("why", 2, "this is not a sandbox");
	expect("watch", 2, "needs a terminal");
	expect("--completion fish", 2, "`bash` or `zsh`");
	expect("verify-log --anchor 41", 2, "a colon and the 32 digits");
	expect("verify-log /nonexistent", 2, "cannot read the log in /nonexistent");
	expect("apply", 2, "it needs NAME");
	expect("run --keep-fd -1 true", 125, "not `-1`");
	expect("run --keep-fd 987 true", 125, "not open");
	expect("ps extra", 2, "`extra` is one argument too many");
	expect("stop", 2, "it needs NAME");
	expect("show", 2, "needs a NAME");
	expect("check", 2, "it needs a POLICY");
	expect("events --since yesterday", 2, "`yesterday` is not a time");
	expect("explain raed /x", 2, "Did you mean `read`?");
	expect("explain frobnicate /x", 2, "Use one of: read, write");
	expect("explain read /x /y", 2, "takes one target");
	expect("explain --sandbox a -p b read /x", 2, "not both");
}

static void expect_destination(struct address_rule rule, const char *expected)
{
	AUTO_FREE char *text = boundary_destination(&rule);

	assert_string_equal(text, expected);
}

static void test_wording(void **state)
{
	char text[] = "\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9";

	(void)state;
	shorten(text, 6);
	assert_int_equal(strlen(text), 12);
	shorten(text, 5);
	assert_string_equal(text, "\u00e9\u00e9...");
	expect_destination((struct address_rule){ .address = { [10] = 255, 255, 192, 0, 2, 0 },
						  .prefix = 120,
						  .ports = { 80, 90 } },
			   "192.0.2.0/24:80-90");
	expect_destination((struct address_rule){ .address = { [15] = 1 },
						  .prefix = 128,
						  .ports = { 0, 65535 } },
			   "[::1]:*");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_command_has_help),
		cmocka_unit_test(test_wrong_commands),
		cmocka_unit_test(test_wrong_arguments),
		cmocka_unit_test(test_wording),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
