/* Which ceilings count. The daemon only carries their text; cgfence-ceiling reads it. */
#include "base/paths.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "ceiling/source.h"
#include "cgfenced/core/jobs.h"
#include "cgfenced/fleet/bundles.h"
#include "cgfenced/fleet/ceilings.h"

void ceilings_changed(struct daemon *daemon)
{
	struct host_ceilings *host = daemon->ceilings;

	json_decref(host->sources);
	host->sources = json_array();
	if (host->file)
		json_array_append(host->sources, host->file);
	bundle_add_sources(daemon->bundles->bundle, host->sources);
	host->digest[0] = '\0';
	if (json_array_size(host->sources))
		rules_digest(host->sources, host->digest);
	sd_event_source_set_enabled(host->catch_up, SD_EVENT_ONESHOT);
	connections_resume(daemon);
}

static void refuse_file(struct daemon *daemon, const char *why)
{
	struct host_ceilings *host = daemon->ceilings;

	if (!text_equal(why, host->problem))
		publish_health(daemon, NULL, false, "The ceiling is refused, and %s: %s",
			       host->file ? "the last good one holds" : "no sandbox can start",
			       why);
	free(host->problem);
	host->problem = xstrdup(why);
	ceilings_changed(daemon);
}

/* `source` is NULL if the file is gone. */
static void accept_file(struct daemon *daemon, json_t *source)
{
	struct host_ceilings *host = daemon->ceilings;
	const int result = ceiling_source_keep(source);

	if (result < 0)
		publish_health(daemon, NULL, false, "Cannot keep the ceiling in " RUN_DIR ": %s.",
			       strerror(-result));
	if (host->problem || (source != host->file && !json_equal(source, host->file)))
		publish_health(daemon, NULL, true,
			       source ? "The ceiling in " CEILING_FILE " is in force."
				      : "There is no " CEILING_FILE " any more.");
	free(TAKE(host->problem));
	json_decref(host->file);
	host->file = json_incref(source);
	ceilings_changed(daemon);
}

static void on_checked(void *context, int result, json_t *answer, const struct error *error)
{
	struct daemon *daemon = context;

	(void)answer;
	daemon->ceilings->check = NULL;
	if (result < 0)
		refuse_file(daemon, error->text);
	else
		accept_file(daemon, daemon->ceilings->seen);
}

/* Whether reading the file gave what it gave the last time. */
static bool is_known(const struct host_ceilings *host, int result, const json_t *source,
		     const struct error *error)
{
	if (result == 0)
		return json_equal(source, host->seen);
	if (result == -ENOENT)
		return !host->check && !host->file && !host->problem;
	return !host->check && text_equal(error->text, host->problem);
}

void ceilings_notice_file(struct daemon *daemon)
{
	struct host_ceilings *host = daemon->ceilings;
	json_auto_t *source = NULL;
	struct error error;
	const int result = ceiling_source_read(CEILING_FILE, &source, &error);

	if (is_known(host, result, source, &error))
		return;
	job_cancel(&host->check);
	SWAP(host->seen, source);
	if (result == 0)
		host->check = job_start(daemon, JOB_CEILING, AS_SERVICE,
					json_pack("{ss sO}", "op", "check", "source", host->seen),
					on_checked, daemon);
	else if (result == -ENOENT)
		accept_file(daemon, NULL);
	else
		refuse_file(daemon, error.text);
}

char *ceilings_obstacle(const struct daemon *daemon)
{
	const struct host_ceilings *host = daemon->ceilings;

	if (host->problem && !host->file)
		return xasprintf("no sandbox starts until the administrator mends the ceiling: %s",
				 host->problem);
	if (daemon->settings.bundle.url && !daemon->bundles->bundle)
		return xasprintf("no sandbox starts until this machine has its policy bundle: %s",
				 daemon->bundles->problem ?: "it is being fetched. Try again");
	return NULL;
}

int ceilings_start(struct daemon *daemon, struct error *error)
{
	struct host_ceilings *host = daemon->ceilings = xcalloc(1, sizeof(*host));
	const int result =
		sd_event_add_defer(daemon->loop, &host->catch_up, ceilings_catch_up, daemon);

	if (result < 0)
		return fail(error, result, "cannot set up the event loop: %s", strerror(-result));
	host->file = ceiling_source_kept();
	ceilings_changed(daemon);
	ceilings_notice_file(daemon);
	return 0;
}
