#include "cgfenced/fleet/require.h"

#include <errno.h>

#include "base/mounts_json.h"
#include "bundle/bundle.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/report/denials.h"

json_t *require_describe(const struct daemon *daemon)
{
	json_t *entries = json_copy(daemon->settings.require) ?: json_array();

	json_array_extend(entries, json_object_get(daemon->fleet->bundles.bundle, "require"));
	return entries;
}

static void compile(struct daemon *daemon, bool follow_links);

static int install(struct daemon *daemon, struct job_result *result, struct error *error)
{
	AUTO(stored_policy_release) struct stored_policy *rules = NULL;

	if (result->code < 0)
		return fail(error, result->code, "%s", result->error.text);
	/* Earlier refusals are explained by the list that made them. */
	if (daemon->ring) {
		denials_drain(daemon);
		denials_flush(daemon->outside, false);
	}
	if (stored_policy_new(json_object_get(result->answer, "policy"), &rules, error) < 0 ||
	    table_install(&daemon->kernel, REQUIRE_HANDLE, result, error) < 0)
		return -EIO;
	SWAP(daemon->outside->rules.policy, rules);
	daemon->outside->reports.explained_by = 0;
	return 0;
}

static void on_compiled(void *context, struct job_result *result)
{
	struct daemon *daemon = context;
	struct error error;

	daemon->fleet->require_job = NULL;
	daemon_wake(daemon);
	if (result->code == -ETIMEDOUT && daemon->fleet->require_follows_links) {
		problem_set(daemon, NULL, "require",
			    "`require` holds, but not where some symlinks lead: %s.",
			    result->error.text);
		compile(daemon, false);
	} else if (install(daemon, result, &error) < 0) {
		problem_set(daemon, NULL, "require", "`require` keeps its earlier list: %s.",
			    error.text);
	} else if (daemon->fleet->require_follows_links) {
		problem_clear(daemon, NULL, "require");
	}
}

static void compile(struct daemon *daemon, bool follow_links)
{
	struct fleet *fleet = daemon->fleet;
	json_auto_t *enforced = require_describe(daemon);
	json_t *tried = json_object_get(bundle_trial(fleet->bundles.bundle), "require");

	job_cancel(&fleet->require_job);
	fleet->require_mounts = daemon->mounts_version;
	fleet->require_follows_links = follow_links;
	/* What the kernel has is then all that is left of the bundle's list. */
	if (fleet->bundles.is_damaged && kernel_has_table(&daemon->kernel, REQUIRE_SLOT))
		return;
	if (!json_array_size(enforced) && !json_array_size(tried)) {
		problem_clear(daemon, NULL, "require");
		if (kernel_has_table(&daemon->kernel, REQUIRE_SLOT))
			kernel_release(&daemon->kernel, REQUIRE_HANDLE, NULL);
		return;
	}
	json_t *input = json_pack("{ss sO sO* sb so}", "op", "require", "enforced", enforced,
				  "tried", tried, "follow_links", follow_links, "mounts",
				  mounts_to_json(&daemon->host));
	fleet->require_job = job_start(
		&(struct job_options){ HELPER_CEILING, .lane = LANE_FOLLOWING, .input = input,
				       .end = on_compiled, .context = daemon });
}

void require_configure(struct daemon *daemon)
{
	compile(daemon, true);
}

void require_prepare(struct daemon *daemon)
{
	struct sandbox *outside = daemon->outside = sandbox_new(daemon);
	json_auto_t *none = json_loads(EMPTY_POLICY("require", ""), 0, NULL);
	struct error unused;

	outside->handle = REQUIRE_HANDLE;
	counters_of(outside)->handle = REQUIRE_HANDLE;
	/* The first user, and so the one without an account in the kernel. */
	outside->user = user_join(daemon, (uid_t)-1);
	strcpy(outside->id, "outside");
	stored_policy_new(none, &outside->rules.policy, &unused);
	stored_ceilings_new(NULL, NULL, &outside->rules.ceilings, &unused);
	require_configure(daemon);
	while (daemon->fleet->require_job && sd_event_run(main_loop(), UINT64_MAX) >= 0)
		continue;
}
