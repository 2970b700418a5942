#include "cgfenced/enforce/require.h"

#include "bundle/bundle.h"
#include "ceiling/require.h"
#include "cgfenced/core/records.h"
#include "cgfenced/enforce/denials.h"
#include "cgfenced/fleet/bundles.h"
#include "process/watchdog.h"

static void list_enforced(const struct daemon *daemon, struct strlist *ret)
{
	strlist_add_all(ret, &daemon->settings.require);
	json_to_strlist(json_object_get(daemon->bundles->bundle, "require"), ret);
}

json_t *require_describe(const struct daemon *daemon)
{
	AUTO_STRLIST struct strlist entries = { 0 };

	list_enforced(daemon, &entries);
	return json_from_strlist(&entries);
}

static int install(struct daemon *daemon, const struct policy *rules, struct error *error)
{
	AUTO_U32_ARRAY struct u32_array table = { 0 };

	if (!rules->paths.count) {
		kernel_release(&daemon->kernel, REQUIRE_HANDLE);
		return 0;
	}
	const int result = require_compile(rules, &daemon->host, &table, error);
	if (result == 0 && kernel_set_table(&daemon->kernel, REQUIRE_HANDLE, &table) < 0)
		return fail(error, -EIO, "the kernel did not take it");
	return result;
}

void require_refresh(struct daemon *daemon)
{
	struct error error;

	if (daemon->outside && daemon->outside->policy.paths.count &&
	    install(daemon, &daemon->outside->policy, &error) < 0)
		publish_health(daemon, NULL, false,
			       "`require` keeps its rules for the earlier mounts: %s.", error.text);
}

static int add_targets(void *rules)
{
	require_add_targets(rules);
	return 0;
}

static int follow_links_and_install(struct daemon *daemon, struct policy *rules,
				    struct error *error)
{
	struct watched_work work = { add_targets, rules, .in_daemon = true };

	if (rules->paths.count && watchdog_run(&work, error) < 0)
		publish_health(daemon, NULL, false,
			       "`require` holds, but not where some symlinks lead: %s.",
			       error->text);
	return install(daemon, rules, error);
}

void require_configure(struct daemon *daemon)
{
	AUTO_STRLIST struct strlist enforced = { 0 };
	AUTO_STRLIST struct strlist tried = { 0 };
	AUTO_POLICY struct policy rules = { 0 };
	struct error error;

	/* What the kernel has is then all that is left of the bundle's list. */
	if (daemon->bundles->is_damaged && kernel_has_table(&daemon->kernel, REQUIRE_SLOT))
		return;
	list_enforced(daemon, &enforced);
	json_to_strlist(json_object_get(bundle_trial(daemon->bundles->bundle), "require"), &tried);
	/* Earlier refusals are explained by the list that made them. */
	if (daemon->ring) {
		denials_drain(daemon);
		denials_flush(daemon->outside, false);
	}
	const int result = require_add_rules(&rules, &enforced, false, &error) ?: require_add_rules(&rules, &tried, true, &error) ?: follow_links_and_install(daemon, &rules, &error);
	if (result < 0)
		publish_health(daemon, NULL, false, "`require` keeps its earlier list: %s.",
			       error.text);
	else
		SWAP(daemon->outside->policy, rules);
}

void require_prepare(struct daemon *daemon)
{
	daemon->outside = sandbox_new(daemon);
	daemon->outside->handle = REQUIRE_HANDLE;
	strcpy(daemon->outside->id, "outside");
	kernel_counters(&daemon->kernel, REQUIRE_HANDLE)->handle = REQUIRE_HANDLE;
	records_prepare();
	require_configure(daemon);
}
