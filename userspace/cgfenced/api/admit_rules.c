/* The steps that wait for a helper. Each keeps its result for as long as that holds. */
#include <errno.h>

#include "base/text.h"
#include "cgfenced/api/admission.h"
#include "cgfenced/core/records.h"
#include "cgfenced/dns/dns.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/fleet/ceilings.h"

static int start_job(struct admission *admission, struct job_options options)
{
	const struct sandbox *sandbox = admission->sandbox;

	options.user = options.as_user ? sandbox->owner : sandbox->user->uid;
	options.lane = sandbox->parent ? sandbox_outermost(sandbox)->handle : LANE_USER;
	options.context = admission;
	admission->call->job = job_start(&options);
	return -EINPROGRESS;
}

/* Returns whether it succeeded. Otherwise the call ends with its error. */
static bool end_job(struct admission *admission, const struct job_result *result, const char *lead)
{
	struct call *call = admission->call;

	call->job = NULL;
	daemon_wake(call->daemon);
	if (result->code < 0)
		call->result = fail(&call->error, result->code, "%s%s", lead, result->error.text);
	return result->code == 0;
}

static int set_ceilings(struct admission *admission, const json_t *list, const char *digest,
			struct error *error)
{
	struct rule_set *rules = &admission->sandbox->rules;

	job_result_done(&admission->compiled);
	stored_ceilings_release(&rules->ceilings);
	return stored_ceilings_new(list, digest, &rules->ceilings, error);
}

static char *ask_for_ceilings(void *context)
{
	return ceilings_question(((struct admission *)context)->sandbox);
}

static void on_resolved(void *context, struct job_result *result)
{
	struct admission *admission = context;

	if (end_job(admission, result, "cannot apply the ceiling: "))
		admission->call->result =
			set_ceilings(admission, json_object_get(result->answer, "ceilings"),
				     admission->sandbox->renewal.digest, &admission->call->error);
}

int resolve_ceilings(struct admission *admission, struct error *error)
{
	struct daemon *daemon = admission->call->daemon;
	const struct fleet *fleet = daemon->fleet;

	if (admission->sandbox->parent)
		return 0;
	ceilings_notice_file(daemon);
	if (fleet->ceilings.check || (!fleet->bundles.bundle && fleet->bundles.job))
		return -EINPROGRESS;
	AUTO_FREE char *obstacle = ceilings_obstacle(daemon);
	if (obstacle)
		return fail(error, -ENOTRECOVERABLE, "%s", obstacle);
	if (text_equal(admission->sandbox->rules.ceilings->digest, fleet->ceilings.digest))
		return 0;
	if (!fleet->ceilings.digest[0])
		return set_ceilings(admission, NULL, NULL, error);
	return start_job(admission, (struct job_options){ HELPER_CEILING, .as_user = true,
							  .make_input = ask_for_ceilings,
							  .end = on_resolved });
}

/* If the parent has gone meanwhile, the next pass refuses the sandbox whatever its table. */
static char *ask_for_table(void *context)
{
	struct admission *admission = context;
	struct sandbox *sandbox = admission->sandbox;

	sandbox->parent = sandbox_by_handle(sandbox->daemon, sandbox->parent_handle);
	sandbox->updates.mounts_version = sandbox->daemon->mounts_version;
	admission->compiled_under = updates_above(sandbox);
	return table_question(sandbox, &sandbox->rules, COMPILE_WIDENS | COMPILE_STARTING);
}

static void on_compiled(void *context, struct job_result *result)
{
	struct admission *admission = context;

	if (end_job(admission, result, ""))
		SWAP(admission->compiled, *result);
}

int compile_table(struct admission *admission, UNUSED struct error *error)
{
	if (admission->compiled.answer &&
	    admission->compiled_under == updates_above(admission->sandbox))
		return 0;
	return start_job(admission,
			 (struct job_options){ HELPER_COMPILE, .make_input = ask_for_table,
					       .end = on_compiled });
}

static void on_authority(void *context, struct job_result *result)
{
	struct admission *admission = context;

	if (end_job(admission, result, "cannot make the sandbox's certificate authority: "))
		admission->certificate =
			xstrdup(json_get_text(result->answer, "certificate") ?: "");
}

int make_authority(struct admission *admission, UNUSED struct error *error)
{
	dns_take_secrets(admission->sandbox, admission->call->request.secrets);
	const char *seed = json_get_text(admission->sandbox->dns.secrets, "seed");
	if (!seed || admission->certificate || admission->sandbox->attached)
		return 0;
	return start_job(admission, (struct job_options){ HELPER_AUTHORITY,
							  .input = json_pack("{ss}", "seed", seed),
							  .end = on_authority });
}

/* The record is written first, so that whatever a crash leaves half made, the next daemon finds. */
int install_rules(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;

	RETURN_ON_ERROR(table_take(sandbox, &sandbox->rules, &admission->compiled, error));
	sandbox->has_had_limits |= sandbox_has_limits(sandbox);
	RETURN_ON_ERROR(record_save(sandbox, error));
	RETURN_ON_ERROR(table_install(&sandbox->daemon->kernel, sandbox->handle,
				      &admission->compiled, error));
	return dns_admit(sandbox, error);
}
