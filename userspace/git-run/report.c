#include "git-run/report.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"
#include "control/client.h"

#define MOST_SHOWN 10
#define REQUEST_TIMEOUT_MS 5000

static PRINTF_LIKE(1, 2) void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *line = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *safe = text_for_terminal(line);
	fprintf(stderr, "cgfence: %s\n", safe);
}

/* The kernel never saw git's own attempt. This one becomes the event, with its rule and hint. */
static void attempt(const char *path)
{
	struct stat status;
	const int making = lstat(path, &status) < 0 ? O_CREAT | O_EXCL : 0;
	AUTO_CLOSE int fd =
		open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | making, 0600);

	if (fd >= 0 && making)
		unlink(path);
}

void report_denials(const struct transaction *transaction)
{
	for (size_t i = 0; i < transaction->refusals.count && i < MOST_SHOWN; i++)
		if (transaction->is_loaded)
			attempt(transaction->refusals.items[i].path);
}

/* If this fails, `cgfence approve` still finds what is held. */
static void ask_user(const struct refused_change *refusal)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request("request");
	json_auto_t *reply = NULL;
	struct error unused;

	json_object_update_new(request, json_pack("{ss so so}", "access", "write", "target",
						  json_from_bytes(refusal->path), "reason",
						  json_sprintf(HELD_REASON "%s", refusal->held)));
	if (client_send(&client, INSIDE_SOCKET, request, -1, REQUEST_TIMEOUT_MS, &unused) == 0)
		client_read_reply(&client, REQUEST_TIMEOUT_MS, &reply, &unused);
}

void report_refusals(const struct transaction *transaction, const struct strlist *failed)
{
	const size_t count = transaction->refusals.count;
	bool all_held = true;

	for (size_t i = 0; i < count; i++) {
		const struct refused_change *refusal = &transaction->refusals.items[i];

		all_held &= refusal->held != NULL;
		if (i < MOST_SHOWN || !refusal->held)
			say("git cannot change %s: %s.", refusal->path, refusal->why);
		if (i < MOST_SHOWN && refusal->held)
			ask_user(refusal);
	}
	if (count > MOST_SHOWN)
		say("That makes %zu files in all.", count);
	FOR_EACH(path, failed)
		say("%s could not be put back. Look at `git status` before you go on.", *path);
	if (!failed->count)
		say("The command has failed, whatever it printed: its changes to files and refs "
		    "here are undone.");
	if (all_held)
		say("Ask the user to run `cgfence approve`, which shows the diff. Then run the "
		    "same "
		    "command again.");
	else if (transaction->is_loaded)
		say("Go on without that change, or ask the user to run the command outside the "
		    "sandbox.");
}
