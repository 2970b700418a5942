/* cgfence-compile: checks a sandbox's rules and compiles its table, so that root does neither. */
#include <errno.h>

#include "compile/protocol.h"
#include "compile/stages.h"
#include "explain/overruled.h"
#include "process/job_main.h"
#include "rules/digest.h"

static bool says(const json_t *input, const char *key)
{
	return json_is_true(json_object_get(input, key));
}

static int check_spec(const json_t *json, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };

	return json ? policy_spec_from_json(json, &spec, error) : 0;
}

/* Such a grant would change nothing, and its giver should not think otherwise. */
static int check_last_grant(const struct stack *stack, struct error *error)
{
	const struct grant_list *grants = &stack->layers.items[0].grants;
	AUTO_STRLIST struct strlist overruled = { 0 };

	if (grants->count)
		ceilings_find_overruled(&stack->ceilings, &grants->items[grants->count - 1].rules,
					&overruled);
	if (overruled.count)
		return fail(error, -EACCES, "%s. Only the administrator can change that",
			    overruled.items[0]);
	return 0;
}

static size_t count_path_rules(const struct ceilings *ceilings)
{
	size_t count = 0;

	for (size_t i = 0; i < ceilings->count; i++)
		count += ceilings->items[i].paths.count;
	return count;
}

static int extend_ceilings(struct stack *stack, json_t *answer, struct error *error)
{
	const struct granted_policy *own = &stack->layers.items[0];
	const size_t before = count_path_rules(&stack->ceilings);
	int result = ceilings_extend(&stack->ceilings, &own->policy, error);

	FOR_EACH(grant, &own->grants)
		result = result ?: ceilings_extend(&stack->ceilings, &grant->rules, error);
	if (result == 0 && count_path_rules(&stack->ceilings) > before)
		json_object_set_new(answer, "ceilings", ceilings_to_json(&stack->ceilings));
	return result;
}

static void describe(const struct granted_policy *own, json_t *answer)
{
	AUTO_POLICY struct policy effective = { 0 };

	policy_with_grants(&own->policy, &own->grants, boot_time_now(), &effective);
	json_object_set_new(answer, "rules", rules_to_json(&effective));
	if (own->grants.count)
		json_object_set_new(answer, "effective", policy_to_json(&effective));
}

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	AUTO_STACK struct stack stack = { 0 };
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	int result = stack_from_json(input, &stack, error);

	if (result == 0)
		result = check_spec(json_object_get(input, "spec"), error);
	if (result == 0 && says(input, "granting"))
		result = check_last_grant(&stack, error);
	if (result == 0 && !says(input, "nested"))
		result = extend_ceilings(&stack, output->answer, error);
	if (result == 0)
		result = stack_compile(&stack, &table, error);
	if (result == 0 && says(input, "widens"))
		result = table_check_usable(&table, &stack.layers.items[0].policy, &stack.mounts,
					    error);
	if (result < 0)
		return result;
	describe(&stack.layers.items[0], output->answer);
	buffer_add(&output->bytes, table.items, table.count * sizeof(*table.items));
	return 0;
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_COMPILE, arguments, work);
}
