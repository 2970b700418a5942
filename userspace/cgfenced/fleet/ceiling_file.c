/* Which ceilings count. The daemon only carries their text; cgfence-ceiling reads it. */
#include <errno.h>

#include "base/paths.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "bundle/ceiling_source.h"
#include "cgfenced/fleet/ceilings.h"

void ceilings_changed(struct daemon *daemon)
{
	struct host_ceilings *host = &daemon->fleet->ceilings;

	json_decref(host->sources);
	host->sources = json_array();
	if (host->file)
		json_array_append(host->sources, host->file);
	bundle_add_sources(daemon->fleet->bundles.bundle, host->sources);
	host->digest[0] = '\0';
	if (json_array_size(host->sources))
		json_digest(host->sources, host->digest);
	daemon_wake(daemon);
}

static void refuse_file(struct daemon *daemon, const char *why)
{
	struct host_ceilings *host = &daemon->fleet->ceilings;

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
	struct host_ceilings *host = &daemon->fleet->ceilings;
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

static void on_checked(void *context, struct job_result *result)
{
	struct daemon *daemon = context;

	daemon->fleet->ceilings.check = NULL;
	if (result->code < 0)
		refuse_file(daemon, result->error.text);
	else
		accept_file(daemon, daemon->fleet->ceilings.seen);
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
	struct host_ceilings *host = &daemon->fleet->ceilings;
	json_auto_t *source = NULL;
	struct error error;
	const int result = ceiling_source_read(CEILING_FILE, &source, &error);

	if (is_known(host, result, source, &error))
		return;
	job_cancel(&host->check);
	SWAP(host->seen, source);
	if (result == 0)
		host->check = job_start(&(struct job_options){
			HELPER_CEILING, .lane = LANE_NARROWING,
			.input = json_pack("{ss sO}", "op", "check", "source", host->seen),
			.end = on_checked, .context = daemon });
	else if (result == -ENOENT)
		accept_file(daemon, NULL);
	else
		refuse_file(daemon, error.text);
}

char *ceilings_obstacle(const struct daemon *daemon)
{
	const struct host_ceilings *host = &daemon->fleet->ceilings;

	if (host->problem && !host->file)
		return xasprintf("no sandbox starts until the administrator mends the ceiling: %s",
				 host->problem);
	if (daemon->settings.bundle && !daemon->fleet->bundles.bundle)
		return xasprintf("no sandbox starts until this machine has its policy bundle: %s",
				 daemon->fleet->bundles.problem
					 ?: "it is being fetched. Try again");
	return NULL;
}

void ceilings_start(struct daemon *daemon)
{
	daemon->fleet->ceilings.file = ceiling_source_kept();
	ceilings_changed(daemon);
	ceilings_notice_file(daemon);
}
