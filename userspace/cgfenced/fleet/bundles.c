#include "cgfenced/fleet/bundles.h"

#include <errno.h>
#include <sys/param.h>

#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "bundle/schedule.h"
#include "bundle/store.h"
#include "cgfenced/core/jobs.h"
#include "cgfenced/enforce/require.h"
#include "cgfenced/fleet/ceilings.h"

/* Machines that boot together spread their first polls over this. */
#define FIRST_POLL_SECONDS 60U

static void poll_in(struct daemon *daemon, uint64_t milliseconds)
{
	sd_event_source_set_time_relative(daemon->bundles->timer, 1000 * milliseconds);
	sd_event_source_set_enabled(daemon->bundles->timer, SD_EVENT_ONESHOT);
}

/* `why` is NULL if all is well. A problem that lasts is reported once. */
static void end_poll(struct daemon *daemon, const char *why)
{
	struct bundles *bundles = daemon->bundles;
	AUTO_FREE char *before = TAKE(bundles->problem);

	bundles->problem = why ? xstrdup(why) : NULL;
	bundles->failures = why ? bundles->failures + 1 : 0;
	if (why && (!before || (bundles->fetched && !text_equal(why, before))))
		publish_health(daemon, NULL, false, "The policy stays as it is: %s.", why);
	if (!why && before)
		publish_health(daemon, NULL, true, "The policy bundle is up to date again.");
	json_decref(TAKE(bundles->fetched));
	poll_in(daemon,
		poll_pause(daemon->settings.bundle.interval, bundles->failures, random_number()));
	connections_resume(daemon);
}

/* Takes `bundle` over, which may be NULL. */
static void put_in_force(struct daemon *daemon, json_t *bundle)
{
	json_decref(daemon->bundles->bundle);
	daemon->bundles->bundle = bundle;
	daemon->bundles->is_damaged = false;
	daemon->policy_serial = (uint64_t)json_get_integer(bundle, "serial");
	require_configure(daemon);
	ceilings_changed(daemon);
}

static void announce(struct daemon *daemon, const json_t *bundle)
{
	json_t *event = event_create("reload", NULL, NULL);
	const bool on_trial = bundle_trial(bundle);

	json_object_set(event, "serial", json_object_get(bundle, "serial"));
	json_object_set_new(event, "trial", json_boolean(on_trial));
	event_say(event, "Policy bundle %lld is in force%s.", json_get_integer(bundle, "serial"),
		  on_trial ? ", and this machine takes part in its trial" : "");
	publish(daemon, event);
}

static int take_bundle(struct daemon *daemon, json_t *bundle, const char *digest,
		       struct error *error)
{
	const json_t *present = daemon->bundles->bundle;
	const json_int_t serial = json_get_integer(bundle, "serial");
	AUTO_FREE char *machine = machine_identity();

	if (!bundle_is_sound(bundle))
		return fail(error, -EBADMSG, "it was not read properly");
	if (text_equal(digest, json_get_text(present, "digest")))
		return 0;
	if (serial <= json_get_integer(present, "serial"))
		return fail(error, -ESTALE,
			    "its serial is %lld, and this machine has %lld already. To go back, "
			    "publish the old rules under a higher serial",
			    serial, json_get_integer(present, "serial"));
	json_object_set_new(bundle, "digest", json_string(digest));
	json_object_set_new(
		bundle, "on_trial",
		json_boolean(trial_lot(machine) <
			     json_get_integer(json_object_get(bundle, "trial"), "percent")));
	const int result = bundle_store(BUNDLE_DIR, bundle, error);
	if (result < 0)
		return result;
	put_in_force(daemon, json_incref(bundle));
	announce(daemon, bundle);
	return 0;
}

static void on_opened(void *context, int result, json_t *answer, const struct error *refusal)
{
	struct daemon *daemon = context;
	struct bundles *bundles = daemon->bundles;
	json_auto_t *text = json_pack("[O?]", json_object_get(bundles->fetched, "bundle"));
	const char *etag = json_get_text(bundles->fetched, "etag");
	struct error error = *refusal;
	char digest[DIGEST_TEXT_BYTES];

	bundles->job = NULL;
	rules_digest(text, digest);
	result = result ?: take_bundle(daemon, json_object_get(answer, "bundle"), digest, &error);
	/* Only a good bundle's is kept, since a bad one may get its signature later. */
	free(bundles->etag);
	bundles->etag = result == 0 && etag ? xstrdup(etag) : NULL;
	AUTO_FREE char *why =
		result < 0 ? xasprintf("the bundle that was fetched is refused: %s", error.text)
			   : NULL;
	end_poll(daemon, why);
}

static void on_fetched(void *context, int result, json_t *answer, const struct error *error)
{
	struct daemon *daemon = context;
	struct bundles *bundles = daemon->bundles;

	bundles->job = NULL;
	if (result < 0 || (bundles->etag && json_object_get(answer, "unchanged"))) {
		end_poll(daemon, result < 0 ? error->text : NULL);
		return;
	}
	bundles->fetched = json_incref(answer);
	bundles->job = job_start(daemon, JOB_CEILING, AS_SERVICE,
				 json_pack("{ss sO? sO? so}", "op", "open", "bundle",
					   json_object_get(answer, "bundle"), "signature",
					   json_object_get(answer, "signature"), "keys",
					   json_from_strlist(&daemon->settings.bundle.keys)),
				 on_opened, daemon);
}

static int on_poll(sd_event_source *source, uint64_t now, void *context)
{
	struct daemon *daemon = context;
	const struct daemon_settings *settings = &daemon->settings;
	json_t *input = json_pack(
		"{so ss? so si ss? si so so}", "url", json_from_bytes(settings->bundle.url), "etag",
		daemon->bundles->etag, "ca_file",
		json_from_bytes(settings->bundle.ca_file ?: settings->ca_file), "seconds",
		LIMIT_FETCH_SECONDS, "proxy", settings->proxy, "proxy_port", settings->proxy_port,
		"proxy_login", json_from_bytes(settings->proxy_login), "no_proxy",
		json_from_strlist(&settings->no_proxy));

	(void)source, (void)now;
	daemon->bundles->job = job_start(daemon, JOB_FETCH, AS_SERVICE, input, on_fetched, daemon);
	return 0;
}

static void withdraw(struct daemon *daemon)
{
	free(TAKE(daemon->bundles->problem));
	if (!daemon->bundles->bundle && !daemon->bundles->is_damaged)
		return;
	bundle_remove(BUNDLE_DIR);
	put_in_force(daemon, NULL);
	publish_health(daemon, NULL, true,
		       "The policy bundle no longer holds, as " SETTINGS_FILE " names none.");
}

void bundles_configure(struct daemon *daemon, bool now)
{
	const struct bundle_settings *settings = &daemon->settings.bundle;
	struct bundles *bundles = daemon->bundles;

	job_cancel(&bundles->job);
	json_decref(TAKE(bundles->fetched));
	free(TAKE(bundles->etag));
	sd_event_source_set_enabled(bundles->timer, SD_EVENT_OFF);
	if (!settings->url)
		withdraw(daemon);
	else if (now || !bundles->bundle)
		on_poll(bundles->timer, 0, daemon);
	else
		poll_in(daemon,
			random_number() % (1000ULL * MIN(settings->interval, FIRST_POLL_SECONDS)));
}

int bundles_prepare(struct daemon *daemon, struct error *error)
{
	struct bundles *bundles = daemon->bundles = xcalloc(1, sizeof(*bundles));
	int result = bundle_load(BUNDLE_DIR, &bundles->bundle, error);

	daemon->policy_serial = (uint64_t)json_get_integer(bundles->bundle, "serial");
	bundles->is_damaged = result < 0 && result != -ENOENT;
	if (bundles->is_damaged)
		publish_health(daemon, NULL, false,
			       "No sandbox starts until a bundle is fetched: %s.", error->text);
	result = sd_event_add_time(daemon->loop, &bundles->timer, CLOCK_BOOTTIME, UINT64_MAX, 0,
				   on_poll, daemon);
	return result < 0
		       ? fail(error, result, "cannot set up the event loop: %s", strerror(-result))
		       : 0;
}
