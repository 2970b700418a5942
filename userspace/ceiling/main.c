/* cgfence-ceiling: reads ceilings, bundles and `require` for cgfenced. */
#include <errno.h>
#include <string.h>

#include "base/machine.h"
#include "base/mounts_json.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "bundle/trial.h"
#include "ceiling/require.h"
#include "ceiling/resolve.h"
#include "ceiling/signers.h"
#include "process/job_main.h"
#include "rules/json.h"

static int resolve(const json_t *input, json_t *answer, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_CEILINGS struct ceilings ceilings = { 0 };

	return policy_spec_from_json(json_object_get(input, "request"), &spec, error)
		       ?: ceilings_resolve_for_user(json_object_get(input, "sources"), &spec, &ceilings, error)
		       ?: json_object_set_new(answer, "ceilings", ceilings_to_json(&ceilings));
}

static int open_bundle(const json_t *input, json_t *answer, struct error *error)
{
	AUTO_FREE char *text = json_to_bytes(json_object_get(input, "bundle"));
	AUTO_FREE char *signature = json_to_bytes(json_object_get(input, "signature"));
	json_t *bundle = NULL;

	if (!text)
		return fail(error, -EINVAL, "it holds a NUL byte. Save it as UTF-8");
	RETURN_ON_ERROR(bundle_open(text, signature ?: "", json_object_get(input, "keys"),
				    json_object_get(input, "signers"), &bundle, error));
	AUTO_FREE char *machine = machine_identity();
	const json_int_t percent = json_get_integer(json_object_get(bundle, "trial"), "percent");
	return json_object_update_new(answer, json_pack("{so sb}", "bundle", bundle, "on_trial",
							trial_lot(machine) < percent));
}

/* Answers with the rules, and then their table. */
static int compile_require(const json_t *input, struct job_output *output, struct error *error)
{
	AUTO_POLICY struct policy rules = { .name = xstrdup("require"),
					    .workspace = xstrdup("/"),
					    .home = xstrdup("/") };
	AUTO_STRLIST struct strlist enforced = { 0 };
	AUTO_STRLIST struct strlist tried = { 0 };
	AUTO_MOUNTS struct mounts mounts = { 0 };
	AUTO_U32_ARRAY struct u32_array table = { 0 };

	json_to_strlist(json_object_get(input, "enforced"), &enforced);
	json_to_strlist(json_object_get(input, "tried"), &tried);
	mounts_from_json(json_object_get(input, "mounts"), &mounts);
	int result = require_add_rules(&rules, &enforced, false, error);
	result = result ?: require_add_rules(&rules, &tried, true, error);
	if (result == 0 && json_is_true(json_object_get(input, "follow_links")))
		require_add_targets(&rules);
	result = result ?: require_compile(&rules, &mounts, &table, error);
	if (result < 0)
		return result;
	buffer_add(&output->bytes, table.items, table.count * sizeof(*table.items));
	return json_object_set_new(output->answer, "policy", policy_to_json(&rules));
}

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	json_t *answer = output->answer;
	AUTO_STRLIST struct strlist warnings = { 0 };
	const char *op = json_get_text(input, "op");

	if (text_equal(op, "require"))
		return compile_require(input, output, error);
	if (text_equal(op, "check"))
		return ceiling_check(json_object_get(input, "source"), &warnings, error);
	return (text_equal(op, "resolve") ? resolve : open_bundle)(input, answer, error);
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_CEILING, arguments, work);
}
