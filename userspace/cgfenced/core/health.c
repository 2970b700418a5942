#include "cgfenced/core/health.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/deadline.h"
#include "base/paths.h"
#include "kernel/probe.h"

/* Any user can ask for the proof, and each one costs a process. */
#define PROOF_LASTS_MS 1000
#define MOST_LISTED 100
#define LEAST_FREE_BYTES (256 << 10)

void problem_set(struct daemon *daemon, struct sandbox *sandbox, const char *key,
		 const char *format, ...)
{
	json_t *problems = sandbox ? sandbox->problems : daemon->problems;
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *sentence = xvasprintf(format, arguments);
	va_end(arguments);
	json_t *problem = json_from_bytes(sentence);
	if (!json_equal(problem, json_object_get(problems, key)))
		publish_health(daemon, sandbox, false, "%s", sentence);
	json_object_set_new(problems, key, problem);
}

bool problem_clear(struct daemon *daemon, struct sandbox *sandbox, const char *key)
{
	return json_object_del(sandbox ? sandbox->problems : daemon->problems, key) == 0;
}

static void add_values(json_t *list, json_t *problems)
{
	for (void *at = json_object_iter(problems); at && json_array_size(list) < MOST_LISTED;
	     at = json_object_iter_next(problems, at))
		json_array_append(list, json_object_iter_value(at));
}

json_t *problems_list(const struct daemon *daemon, uid_t viewer)
{
	json_t *list = json_array();
	struct statvfs run;

	add_values(list, daemon->problems);
	FOR_EACH_SANDBOX(sandbox, daemon)
		if (sandbox_is_visible(sandbox, viewer))
			add_values(list, sandbox->problems);
	if (!gateways_are_well(daemon, viewer))
		json_array_append_new(list, json_string("cgfence-gateway is down."));
	if (statvfs(RUN_DIR, &run) == 0 && run.f_blocks &&
	    run.f_bavail * run.f_frsize < LEAST_FREE_BYTES)
		json_array_append_new(
			list,
			json_string("/run is full, so no sandbox can start. Make room there."));
	return list;
}

bool gateways_are_well(const struct daemon *daemon, uid_t viewer)
{
	FOR_EACH_USER(user, daemon) {
		const bool is_wanted = user->gateway.pid || timer_is_set(user->gateway.retry);

		if ((viewer == 0 || viewer == user->uid) && user->sandboxes && is_wanted &&
		    !helper_is_well(&user->gateway))
			return false;
	}
	return true;
}

int prove_enforcement(struct daemon *daemon, struct error *error)
{
	const int before = daemon->proof;
	const char *why = daemon->proof_problem.text;

	if (deadline_left(daemon->proof_expires) == 0) {
		daemon->proof = probe_run(&daemon->kernel, &daemon->host, &daemon->proof_problem);
		daemon->proof_expires = deadline_in(PROOF_LASTS_MS);
	}
	if (daemon->proof < 0 && before == 0)
		publish_health(daemon, NULL, false, "Enforcement is not proven: %s.", why);
	if (daemon->proof == 0 && before < 0)
		publish_health(daemon, NULL, true, "Enforcement is proven again.");
	return daemon->proof < 0 ? fail(error, -ENOTRECOVERABLE, "%s", why) : 0;
}
