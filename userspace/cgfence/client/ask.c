#include "cgfence/client/ask.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/paths.h"
#include "cgfence/commands/command.h"
#include "cgfence/run/confinement.h"
#include "cgfence/view/output.h"
#include "host/diagnose.h"
#include "host/facts.h"

#define STATUS_TIMEOUT_MS 15000

char *daemon_start_failure(void)
{
	char *reason = host_read("", RUN_DIR "/failure");

	for (char *at = reason; at && (at = strchr(at, '\n'));)
		*at = ' ';
	return reason;
}

static void explain_absence(bool inside, struct error *error)
{
	AUTO_FREE char *failure = inside ? NULL : daemon_start_failure();
	struct error cause;

	if (inside)
		error_set(error, "cgfenced is not running. This sandbox stays confined meanwhile.");
	else if (failure)
		error_set(error, "cgfenced could not start: %s", failure);
	else if (host_check(&cause) < 0)
		error_set(error, "cgfenced is not running, and could not enforce here: %s",
			  cause.text);
	else
		error_set(error,
			  "cgfenced is not running. Start it as root (`%s`); "
			  "`cgfence doctor` checks the machine.",
			  host_start_command(""));
}

int ask_with(struct client *client, const json_t *request, int fd, int timeout_ms, json_t **ret,
	     struct error *error)
{
	const bool inside = self_is_confined();
	const int result = client_send(client, inside ? INSIDE_SOCKET : CONTROL_SOCKET, request, fd,
				       timeout_ms, error);

	if (result == -ENOTCONN)
		explain_absence(inside, error);
	return result < 0 ? result : client_read_reply(client, timeout_ms, ret, error);
}

int ask(const json_t *request, json_t **ret, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;

	return ask_with(&client, request, -1, ASK_TIMEOUT_MS, ret, error);
}

int ask_about(const char *op, const char *name, json_t **ret, struct error *error)
{
	json_auto_t *request = client_request(op);

	if (name)
		json_object_set_new(request, "name", json_from_bytes(name));
	return ask(request, ret, error);
}

int ask_for_events(json_t *request, void (*take)(json_t *event, void *context), void *context,
		   struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *reply = NULL;
	const int result = ask_with(&client, request, -1, ASK_TIMEOUT_MS, &reply, error);

	if (result < 0)
		return result;
	json_int_t newest = json_get_integer(reply, "seq");
	for (const char *line = NULL; client_read_line(&client, ASK_TIMEOUT_MS, &line) == 0;) {
		json_auto_t *event = json_loads(line, 0, NULL);

		if (json_is_true(json_object_get(event, "end")))
			return json_object_set_new(request, "after", json_integer(newest));
		newest = MAX(newest, json_get_integer(event, "seq"));
		if (event)
			take(event, context);
	}
	return fail(error, -ECONNRESET, "cgfenced broke off. Try again.");
}

int ask_status(json_t **ret, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request("status");

	return ask_with(&client, request, -1, STATUS_TIMEOUT_MS, ret, error);
}

int ask_failed(int code, const struct error *error)
{
	return complain(client_was_refused(code) ? EXIT_NO : EXIT_NO_ANSWER, "%s", error->text);
}
