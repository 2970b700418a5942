#include "cgfence/options/dispatch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cgfence/options/help.h"
#include "cgfence/options/manual.h"
#include "cgfence/run/child.h"
#include "cgfence/run/confinement.h"
#include "cgfence/shim/shim.h"
#include "cgfence/view/output.h"
#include "process/watchdog.h"

static const struct cli_command *const commands[] = {
	&cli_run,     &cli_ps,      &cli_show,   &cli_stop,   &cli_diff,       &cli_apply,
	&cli_discard, &cli_clean,   &cli_watch,  &cli_allow,  &cli_revoke,     &cli_why,
	&cli_request, &cli_approve, &cli_hook,   &cli_events, &cli_explain,    &cli_check,
	&cli_init,    &cli_trust,   &cli_learn,  &cli_import, &cli_reload,     &cli_status,
	&cli_doctor,  &cli_attach,  &cli_detach, &cli_unload, &cli_verify_log, &cli_setup,
	&cli_shim,
};

/* What other tools call the same thing. */
static const char *const synonyms[][2] = {
	{ "list", "ps" },    { "ls", "ps" },        { "kill", "stop" },
	{ "log", "events" }, { "logs", "events" },  { "exec", "run" },
	{ "start", "run" },  { "inspect", "show" }, { "validate", "check" },
};

static const struct cli_command *find_command(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (text_equal(name, commands[i]->name))
			return commands[i];
	return NULL;
}

static const char *likely_command(const char *name)
{
	struct spelling spelling = { .word = name };

	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (text_equal(name, synonyms[i][0]))
			return synonyms[i][1];
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		spelling_offer(&spelling, commands[i]->name);
	return spelling.best;
}

static int refuse_unknown(const char *name)
{
	const char *likely = likely_command(name);

	if (likely)
		return complain(EXIT_NO_ANSWER, "there is no command `%s`. Did you mean `%s`?",
				name, likely);
	if (*name == '-')
		return complain(EXIT_NO_ANSWER,
				"a command comes before its options. See `cgfence --help`.");
	return complain(EXIT_NO_ANSWER,
			"there is no command `%s`. See `cgfence --help`; to confine a program, use "
			"`cgfence run -- PROGRAM`.",
			name);
}

static int check_words(const struct cli_command *command, const struct arguments *arguments,
		       struct error *error)
{
	if (arguments->word_count < command->least_words)
		return fail(error, -EINVAL, "it needs %s.", command->usage);
	if (arguments->word_count > command->most_words)
		return fail(error, -EINVAL, "`%s` is one argument too many.",
			    arguments->words[command->most_words]);
	return 0;
}

struct call {
	const struct cli_command *command;
	const struct arguments *arguments;
};

static int act(void *context)
{
	const struct call *call = context;

	return call->command->act(call->arguments);
}

/* Any file that a command reads may be on a hung mount. */
static int act_watched(const struct cli_command *command, const struct arguments *arguments)
{
	/* These go on after a time-out or handle signals, so they watch single steps themselves. */
	static const struct cli_command *const unwatched[] = { &cli_run,   &cli_reload,
							       &cli_watch, &cli_events,
							       &cli_setup, &cli_approve };
	struct watched_work work = { .function = act,
				     .context = &(struct call){ command, arguments } };
	struct error error;

	for (size_t i = 0; i < COUNT_OF(unwatched); i++)
		if (command == unwatched[i])
			return command->act(arguments);
	if (watchdog_run(&work, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	return work.result;
}

static int carry_out(const struct cli_command *command, int argc, char **argv)
{
	const int failed = command->wraps_command ? EXIT_CANNOT_CONFINE : EXIT_NO_ANSWER;
	const int refused = command->wraps_command ? EXIT_CANNOT_CONFINE : EXIT_NO;
	AUTO_ARGUMENTS struct arguments arguments = { 0 };
	struct error error;
	const int result = arguments_parse(argc, argv, command->options, command->wraps_command,
					   &arguments, &error);

	if (option_given(&arguments, OPTION_HELP)) {
		help_print_command(command);
		return EXIT_YES;
	}
	if (result < 0 || check_words(command, &arguments, &error) < 0)
		return complain(failed, "%s: %s See `cgfence %s --help`.", command->name,
				error.text, command->name);
	if (!command->works_inside && self_is_confined())
		return complain(refused,
				"`%s` does not work inside a sandbox; why, request, hook, show, "
				"check, explain and run do.",
				command->name);
	if (command->root_only && geteuid() != 0)
		return complain(refused, "only root may use `%s`. Run it with sudo.",
				command->name);
	return act_watched(command, &arguments);
}

/* In a sandbox the agent is confined already, and is simply started. */
static int start_from_shim(char *const *words)
{
	const bool is_confined = self_is_confined();
	AUTO_STRLIST struct strlist line = { 0 };
	struct error error;
	const int result = shim_command(words, is_confined, &line, &error);

	if (result < 0)
		return complain(result == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_CONFINE, "%s",
				error.text);
	if (!is_confined)
		return carry_out(&cli_run, (int)line.count - 1, line.items);
	execvp(line.items[0], line.items);
	return complain(EXIT_CANNOT_EXECUTE, "%s: %s", line.items[0], strerror(errno));
}

static int help(const char *topic)
{
	const struct cli_command *command = topic ? find_command(topic) : NULL;

	if (topic && !command)
		return refuse_unknown(topic);
	if (command)
		help_print_command(command);
	else
		help_print_overview(stdout, commands, COUNT_OF(commands));
	return EXIT_YES;
}

static int choose(int argc, char **argv)
{
	if (argc < 2) {
		help_print_overview(stderr, commands, COUNT_OF(commands));
		return EXIT_NO_ANSWER;
	}
	const char *name = argv[1];
	if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help"))
		return help(argv[2]);
	if (text_equal(name, "--version") || text_equal(name, "version")) {
		puts("cgfence " CGFENCE_VERSION);
		return EXIT_YES;
	}
	if (text_equal(name, SHIM_ENTRY))
		return start_from_shim(argv + 2);
	if (text_equal(name, "--manual")) {
		manual_print(commands, COUNT_OF(commands));
		return EXIT_YES;
	}
	if (text_equal(name, "--completion"))
		return completion_print(argv[2], commands, COUNT_OF(commands))
			       ? EXIT_YES
			       : complain(EXIT_NO_ANSWER, "--completion needs `bash` or `zsh`.");
	const struct cli_command *command = find_command(name);
	return command ? carry_out(command, argc - 1, argv + 1) : refuse_unknown(name);
}

int cli_dispatch(int argc, char **argv)
{
	const int status = choose(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return complain(EXIT_NO_ANSWER, "cannot write the output: %s", strerror(errno));
	return status;
}
