/* stop, detach and unload: one request each, and silence on success. */
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/view/output.h"

static int tell(const char *op, const char *name)
{
	json_auto_t *reply = NULL;
	struct error error;
	const int result = ask_about(op, name, &reply, &error);

	if (result < 0)
		return ask_failed(result, &error);
	if (json_is_false(json_object_get(reply, "ended")))
		remark("note: the processes of %s are killed, but it stays a sandbox until root "
		       "stops or detaches it",
		       name);
	return EXIT_YES;
}

static int stop(const struct arguments *arguments)
{
	int worst = EXIT_YES;

	for (char *const *name = arguments->words; *name; name++) {
		const int status = tell("stop", *name);

		worst = status > worst ? status : worst;
	}
	return worst;
}

static int detach(const struct arguments *arguments)
{
	return tell("detach", arguments->words[0]);
}

static int unload(UNUSED const struct arguments *arguments)
{
	return tell("unload", NULL);
}

const struct cli_command cli_stop = {
	.name = "stop",
	.usage = "NAME...",
	.summary = "end a sandbox and everything in it",
	.details =
		"Kills every process in each sandbox, and returns once they are gone. NAME is a\n"
		"name or an id from `cgfence ps`. An attached sandbox stays, empty, unless\n"
		"root stops it.\n",
	.examples = "  cgfence stop fix-42\n",
	.least_words = 1,
	.most_words = ANY_NUMBER,
	.act = stop,
};

const struct cli_command cli_detach = {
	.name = "detach",
	.usage = "NAME",
	.summary = "set a sandbox's processes free",
	.details =
		"Ends the sandbox but leaves its processes running, no longer confined. This is\n"
		"the one way out of a sandbox. Root only.\n",
	.examples = "  cgfence detach agents\n",
	.least_words = 1,
	.most_words = 1,
	.root_only = true,
	.act = detach,
};

const struct cli_command cli_unload = {
	.name = "unload",
	.usage = "",
	.summary = "take cgfence out of the kernel",
	.details =
		"Removes the BPF programs and ends the daemon. Merely stopping the daemon leaves\n"
		"them enforcing. Refused while any sandbox exists. Root only.\n",
	.examples = "  cgfence unload\n",
	.root_only = true,
	.act = unload,
};
