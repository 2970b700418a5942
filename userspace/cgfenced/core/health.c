/* What the daemon says about itself. */
#include <errno.h>
#include <stdio.h>

#include "base/deadline.h"
#include "cgfenced/core/sandbox.h"
#include "kernel/probe.h"

/* Any user can ask for the proof, and each one costs a process. */
#define PROOF_LASTS_MS 1000

void publish_health(struct daemon *daemon, const struct sandbox *sandbox, bool healthy,
		    const char *format, ...)
{
	json_t *event = sandbox ? sandbox_event(sandbox, "health", NULL)
				: event_create("health", NULL, NULL);
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);
	json_object_set_new(event, "healthy", json_boolean(healthy));
	event_say(event, "%s", message);
	fprintf(stderr, "cgfenced: %s\n", json_get_text(event, "message"));
	publish(daemon, event);
}

void health_set(struct daemon *daemon, const char *key, const char *problem)
{
	if (!daemon->broken_promises)
		daemon->broken_promises = json_object();
	if (problem)
		json_object_set_new(daemon->broken_promises, key, json_from_bytes(problem));
	else
		json_object_del(daemon->broken_promises, key);
}

int prove_enforcement(struct daemon *daemon, struct error *error)
{
	if (deadline_left(daemon->proof_expires) == 0) {
		const int before = daemon->proof;

		daemon->proof = probe_run(&daemon->kernel, &daemon->host, &daemon->problem);
		daemon->proof_expires = deadline_in(PROOF_LASTS_MS);
		if (daemon->proof < 0 && before == 0)
			publish_health(daemon, NULL, false, "Enforcement is not proven: %s.",
				       daemon->problem.text);
		if (daemon->proof == 0 && before < 0)
			publish_health(daemon, NULL, true, "Enforcement is proven again.");
	}
	return daemon->proof < 0 ? fail(error, -ENOTRECOVERABLE, "%s", daemon->problem.text) : 0;
}
