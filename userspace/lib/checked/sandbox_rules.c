#include "checked/sandbox_rules.h"

#include <fcntl.h>

#include "rules/json.h"
#include "table/compile.h"

int shown_rules_read(const json_t *shown, struct policy *ret, struct ceilings *ret_ceilings,
		     struct error *error)
{
	int result = policy_from_json(json_object_get(shown, "policy"), ret, error);

	if (result == 0)
		result =
			ceilings_from_json(json_object_get(shown, "ceilings"), ret_ceilings, error);
	return result ?: ceilings_extend(ret_ceilings, ret, error);
}

int sandbox_rules_compile(struct sandbox_rules *rules, const struct policy *policy,
			  struct error *error)
{
	struct layers layers = { { policy }, 1 };
	const int result = mounts_read(&rules->mounts, AT_FDCWD, "/proc/self/mountinfo");

	if (result < 0)
		return fail(error, result, "cannot read /proc/self/mountinfo: %s",
			    strerror(-result));
	FOR_EACH_CEILING(ceiling, &rules->ceilings)
	{
		if (!ceiling->audit)
			layers.items[layers.count++] = ceiling;
	}
	return table_add_stage(&rules->table, &layers, &rules->mounts, (struct stage_options){ 0 },
			       error);
}

void sandbox_rules_done(struct sandbox_rules *rules)
{
	policy_done(&rules->policy);
	ceilings_done(&rules->ceilings);
	mounts_done(&rules->mounts);
	u32_array_done(&rules->table);
	*rules = (struct sandbox_rules){ 0 };
}
