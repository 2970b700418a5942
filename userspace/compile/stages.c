#include "compile/stages.h"

#include "rules/container.h"

#include <errno.h>

#include "base/mounts_json.h"

int stack_from_json(const json_t *input, struct stack *ret, struct error *error)
{
	const json_t *layers = json_object_get(input, "layers");
	int result = 0;

	if (!json_array_size(layers) || json_array_size(layers) > 1 + LIMIT_NESTING)
		return fail(error, -EINVAL, "its input has no list of policies");
	for (size_t i = 0; result == 0 && i < json_array_size(layers); i++) {
		const json_t *json = json_array_get(layers, i);
		struct granted_policy *layer = ARRAY_ADD(&ret->layers);

		result = policy_from_json(json_object_get(json, "policy"), &layer->policy, error);
		result = result
				 ?: grant_list_from_json(json_object_get(json, "grants"),
							 &layer->grants, error);
	}
	for (size_t i = 1; result == 0 && json_is_true(json_object_get(input, "container")) &&
			   i < ret->layers.count;
	     i++)
		container_add_own_rules(&ret->layers.items[i].policy, &ret->layers.items[0].policy);
	mounts_from_json(json_object_get(input, "mounts"), &ret->mounts);
	ret->rows = json_get_integer(input, "format") < 2 ? ROWS_DENSE : ROWS_SPARSE;
	ret->expires = (uint64_t)json_get_integer(input, "expires");
	return result
		       ?: ceilings_from_json(json_object_get(input, "ceilings"), &ret->ceilings,
					     error);
}

/* The earliest moment after `moment` at which a grant expires. */
static uint64_t next_expiry(const struct stack *stack, uint64_t moment)
{
	uint64_t next = END_OF_TIME;

	FOR_EACH(layer, &stack->layers)
		FOR_EACH(grant, &layer->grants)
			if (grant->expires > moment && grant->expires < next)
				next = grant->expires;
	return next;
}

static int add_stage(const struct stack *stack, uint64_t from, uint64_t until,
		     struct u32_array *table, struct error *error)
{
	const struct stage_options options = { until == END_OF_TIME ? NEVER : until, stack->rows };
	struct policy granted[LAYERS_MAX] = { 0 };
	struct layers layers = { 0 };

	FOR_EACH(layer, &stack->layers) {
		struct policy *copy = &granted[layers.count];

		if (layer->grants.count)
			policy_with_grants(&layer->policy, &layer->grants, from, copy);
		layers.items[layers.count++] = layer->grants.count ? copy : &layer->policy;
	}
	ceilings_add_layers(&stack->ceilings, &layers);
	const int result = table_add_stage(table, &layers, &stack->mounts, options, error);
	for (size_t i = 0; i < layers.count; i++)
		policy_done(&granted[i]);
	return result;
}

/* With more deadlines than stages, the last has no timed grant; the daemon adds them in time. */
int stack_compile(const struct stack *stack, struct u32_array *table, struct error *error)
{
	const uint64_t end = stack->expires ?: END_OF_TIME;
	uint64_t from = boot_time_now();

	for (int stage = 1;; stage++) {
		const uint64_t until = next_expiry(stack, from);

		if (until >= end || stage == TABLE_STAGES)
			return add_stage(stack, until >= end ? from : END_OF_TIME, end, table,
					 error);
		const int result = add_stage(stack, from, until, table, error);
		if (result < 0)
			return result;
		from = until;
	}
}

void stack_done(struct stack *stack)
{
	FOR_EACH(layer, &stack->layers) {
		policy_done(&layer->policy);
		grant_list_done(&layer->grants);
	}
	free(stack->layers.items);
	ceilings_done(&stack->ceilings);
	mounts_done(&stack->mounts);
}
