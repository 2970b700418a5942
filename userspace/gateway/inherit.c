#include "gateway/inherit.h"

#include "gateway/http/refresh.h"

/* A sandbox, and then its ancestors as far as they are known and valid. */
struct ancestry {
	const struct description *items[LIMIT_NESTING + 1];
	size_t count;
	bool is_whole;
	bool has_changed; /* it leads through the sandbox that has changed */
};

static struct ancestry ancestry_of(const struct sandbox *sandbox, uint32_t changed)
{
	struct ancestry ancestry = { .has_changed = sandbox->handle == changed };

	while (sandbox && sandbox->description.is_valid &&
	       ancestry.count < COUNT_OF(ancestry.items)) {
		const uint32_t parent = sandbox->description.parent;

		ancestry.items[ancestry.count++] = &sandbox->description;
		ancestry.is_whole = !parent;
		ancestry.has_changed |= parent == changed;
		sandbox = parent ? gateway_find_sandbox(sandbox->gateway, parent) : NULL;
	}
	return ancestry;
}

static void build_layers(const struct ancestry *ancestry, struct host_layers *layers)
{
	/* A container's own rules allow every name, and its refusals are its parent's. */
	const size_t own = ancestry->items[0]->siblings && ancestry->count > 1;

	ARRAY_PUSH(layers, (struct host_layer){ &ancestry->items[own]->policy, LAYER_OWN });
	for (size_t i = own + 1; i < ancestry->count; i++)
		if (!ancestry->items[i]->policy.audit)
			ARRAY_PUSH(layers, (struct host_layer){ &ancestry->items[i]->policy,
								LAYER_PARENT });
	FOR_EACH(ceiling, &ancestry->items[ancestry->count - 1]->ceilings)
		ARRAY_PUSH(layers, layer_of_ceiling(ceiling));
}

/* A nested sandbox may have inherited its ancestors' placeholders. */
static void build_secrets(const struct ancestry *ancestry, struct secrets *secrets)
{
	ARRAY(struct gateway_secret) given = { 0 };
	AUTO_STRLIST struct strlist texts = { 0 };

	for (unsigned distance = 0; distance < ancestry->count; distance++) {
		const struct description *description = ancestry->items[distance];

		FOR_EACH(rule, &description->policy.secrets) {
			const json_t *secret = description_secret(description, rule->env);

			if (!secret || refresh_is_its_secret(rule))
				continue;
			char *placeholder =
				json_to_bytes(json_object_get(secret, "stand_in")) ?: xstrdup("");
			char *value =
				json_to_bytes(json_object_get(secret, "value")) ?: xstrdup("");
			strlist_adopt(&texts, placeholder);
			strlist_adopt(&texts, value);
			ARRAY_PUSH(&given,
				   (struct gateway_secret){ placeholder, value, rule, distance });
		}
	}
	/* If one is unfit for a header, the sandbox is left with none. */
	secrets_fill(secrets, given.items, given.count);
	free(given.items);
}

void inherit_update(struct gateway *gateway, uint32_t handle)
{
	struct sandbox *sandbox;

	LIST_FOREACH(sandbox, &gateway->sandboxes, siblings) {
		const struct ancestry ancestry = ancestry_of(sandbox, handle);

		if (!ancestry.has_changed)
			continue;
		sandbox->layers.count = 0;
		secrets_done(&sandbox->secrets);
		if (!ancestry.is_whole)
			continue;
		build_layers(&ancestry, &sandbox->layers);
		build_secrets(&ancestry, &sandbox->secrets);
	}
}
