#include "cgfenced/fleet/bundles.h"

#include <errno.h>
#include <sys/param.h>

#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "bundle/schedule.h"
#include "bundle/store.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/fleet/require.h"

/* Machines that boot together spread their first polls over this. */
#define FIRST_POLL_SECONDS 60U

static uint32_t interval_of(const struct daemon *daemon)
{
	return (uint32_t)json_get_integer(daemon->settings.bundle, "interval");
}

static int on_poll(sd_event_source *source, uint64_t now, void *context);

/* `why` is NULL if all is well. A problem that lasts is reported once. */
static void end_poll(struct daemon *daemon, const char *why)
{
	struct bundles *bundles = &daemon->fleet->bundles;
	const bool is_expired = bundle_has_expired(bundles->bundle);
	AUTO_FREE char *before = TAKE(bundles->problem);

	bundles->problem = why ? xstrdup(why) : NULL;
	bundles->failures = why ? bundles->failures + 1 : 0;
	if (why && (!before || (bundles->fetched && !text_equal(why, before))))
		publish_health(daemon, NULL, false, "The policy stays as it is: %s.", why);
	if (!why && before && !is_expired)
		publish_health(daemon, NULL, true, "The policy bundle is up to date again.");
	if (is_expired != bundles->is_expired)
		publish_health(daemon, NULL, !is_expired,
			       is_expired ? "The policy bundle has expired. It stays in force."
					  : "A policy bundle that has not expired is in force.");
	bundles->is_expired = is_expired;
	json_decref(TAKE(bundles->fetched));
	timer_set(&bundles->timer,
		  1000 * poll_pause(interval_of(daemon), bundles->failures, random_number()),
		  on_poll, daemon);
	daemon_wake(daemon);
}

/* Takes `bundle` over, which may be NULL. */
static void put_in_force(struct daemon *daemon, json_t *bundle)
{
	json_decref(daemon->fleet->bundles.bundle);
	daemon->fleet->bundles.bundle = bundle;
	daemon->fleet->bundles.is_damaged = false;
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

static int take_bundle(struct daemon *daemon, const json_t *opened, const char *digest,
		       struct error *error)
{
	json_t *bundle = json_object_get(opened, "bundle");
	const json_t *present = daemon->fleet->bundles.bundle;
	const json_int_t serial = json_get_integer(bundle, "serial");

	if (!bundle_is_sound(bundle))
		return fail(error, -EBADMSG, "it was not read properly");
	if (serial <= json_get_integer(present, "serial") &&
	    !text_equal(digest, json_get_text(present, "digest")))
		return fail(error, -ESTALE,
			    "its serial is %lld, and this machine has %lld already. To go back, "
			    "publish the old rules under a higher serial",
			    serial, json_get_integer(present, "serial"));
	json_object_set_new(bundle, "digest", json_string(digest));
	json_object_set_new(bundle, "on_trial",
			    json_boolean(json_is_true(json_object_get(opened, "on_trial"))));
	if (json_equal(bundle, present))
		return 0;
	RETURN_ON_ERROR(bundle_store(BUNDLE_DIR, bundle, error));
	put_in_force(daemon, json_incref(bundle));
	announce(daemon, bundle);
	return 0;
}

static void on_opened(void *context, struct job_result *opened)
{
	struct daemon *daemon = context;
	struct bundles *bundles = &daemon->fleet->bundles;
	json_auto_t *text = json_pack("[O?]", json_object_get(bundles->fetched, "bundle"));
	const char *etag = json_get_text(bundles->fetched, "etag");
	struct error error = opened->error;
	char digest[DIGEST_TEXT_BYTES];

	bundles->job = NULL;
	json_digest(text, digest);
	const int result = opened->code ?: take_bundle(daemon, opened->answer, digest, &error);
	/* Only a good bundle's is kept, since a bad one may get its signature later. */
	free(bundles->etag);
	bundles->etag = result == 0 && etag ? xstrdup(etag) : NULL;
	AUTO_FREE char *why =
		result < 0 ? xasprintf("the bundle that was fetched is refused: %s", error.text)
			   : NULL;
	end_poll(daemon, why);
}

static void on_fetched(void *context, struct job_result *result)
{
	struct daemon *daemon = context;
	struct bundles *bundles = &daemon->fleet->bundles;

	bundles->job = NULL;
	if (result->code < 0 || (bundles->etag && json_object_get(result->answer, "unchanged"))) {
		end_poll(daemon, result->code < 0 ? result->error.text : NULL);
		return;
	}
	bundles->fetched = TAKE(result->answer);
	json_t *input = json_pack("{ss sO? sO? sO sO*}", "op", "open", "bundle",
				  json_object_get(bundles->fetched, "bundle"), "signature",
				  json_object_get(bundles->fetched, "signature"), "keys",
				  json_object_get(daemon->settings.bundle, "keys"), "signers",
				  json_object_get(bundles->bundle, "signers"));
	bundles->job = job_start(&(struct job_options){ HELPER_CEILING, .input = input,
							.end = on_opened, .context = daemon });
}

static int on_poll(UNUSED sd_event_source *source, UNUSED uint64_t now, void *context)
{
	struct daemon *daemon = context;
	json_t *input = json_pack("{ss? si}", "etag", daemon->fleet->bundles.etag, "seconds",
				  LIMIT_FETCH_SECONDS);

	json_object_update(input, daemon->settings.network);
	/* The bundle's own `ca_file` wins. */
	json_object_update(input, daemon->settings.bundle);
	daemon->fleet->bundles.job = job_start(&(struct job_options){
		HELPER_FETCH, .input = input, .end = on_fetched, .context = daemon });
	return 0;
}

static void withdraw(struct daemon *daemon)
{
	free(TAKE(daemon->fleet->bundles.problem));
	if (!daemon->fleet->bundles.bundle && !daemon->fleet->bundles.is_damaged)
		return;
	bundle_remove(BUNDLE_DIR);
	put_in_force(daemon, NULL);
	publish_health(daemon, NULL, true,
		       "The policy bundle no longer holds, as " SETTINGS_FILE " names none.");
}

void bundles_configure(struct daemon *daemon, bool now)
{
	const uint64_t spread = 1000000ULL * MIN(interval_of(daemon), FIRST_POLL_SECONDS);
	struct bundles *bundles = &daemon->fleet->bundles;

	job_cancel(&bundles->job);
	json_decref(TAKE(bundles->fetched));
	free(TAKE(bundles->etag));
	bundles->timer = sd_event_source_disable_unref(bundles->timer);
	if (!daemon->settings.bundle)
		withdraw(daemon);
	else if (now || !bundles->bundle)
		on_poll(bundles->timer, 0, daemon);
	else
		timer_set(&bundles->timer, random_number() % spread, on_poll, daemon);
}

void bundles_prepare(struct daemon *daemon)
{
	struct bundles *bundles = &daemon->fleet->bundles;
	struct error error;
	const int result = bundle_load(BUNDLE_DIR, &bundles->bundle, &error);

	bundles->is_damaged = result < 0 && result != -ENOENT;
	if (bundles->is_damaged)
		publish_health(daemon, NULL, false,
			       "No sandbox starts until a bundle is fetched: %s.", error.text);
}
