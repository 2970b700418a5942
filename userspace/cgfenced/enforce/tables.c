#include "cgfenced/enforce/tables.h"

#include <errno.h>

#include "base/mounts_json.h"
#include "kernel/probe.h"
#include "kernel/stages.h"

/* A device of the old view may since have passed to a filesystem of the host's. */
static json_t *mounts_for(const struct sandbox *sandbox)
{
	AUTO_MOUNTS struct mounts mounts = { 0 };

	FOR_EACH(mount, &sandbox->daemon->host)
		mounts_add(&mounts, mount);
	FOR_EACH(mount, &sandbox_outermost(sandbox)->own_view)
		if (kernel_is_alive(&sandbox->daemon->kernel, mount))
			mounts_add(&mounts, mount);
	return mounts_to_json(&mounts);
}

static void add_layer(struct buffer *list, const struct rule_set *rules)
{
	AUTO_BUFFER struct buffer layer =
		json_line_from(json_pack("{so}", "grants", grants_to_json(rules)));

	json_line_add(&layer, "policy", rules->policy->text);
	buffer_printf(list, "%c%s", list->length ? ',' : '[', layer.data);
}

static const struct stored_ceilings *ceilings_over(const struct sandbox *sandbox,
						   const struct rule_set *rules)
{
	return sandbox->parent ? ceilings_of(sandbox) : rules->ceilings;
}

char *table_question(const struct sandbox *sandbox, const struct rule_set *rules,
		     unsigned int flags)
{
	AUTO_BUFFER struct buffer layers = { 0 };
	struct buffer input = json_line_from(json_pack(
		"{si so sb sI sb sb sb sO*}", "format", sandbox->daemon->kernel.settings->format,
		"mounts", mounts_for(sandbox), "container", sandbox_is_container(sandbox),
		"expires", (json_int_t)sandbox->expires, "nested", sandbox->parent != NULL,
		"widens", flags & COMPILE_WIDENS, "granting", flags & COMPILE_GRANTING, "spec",
		flags & COMPILE_STARTING ? sandbox->spec : NULL));

	add_layer(&layers, rules);
	for (const struct sandbox *above = sandbox; (above = sandbox_next_layer(above));)
		add_layer(&layers, &above->rules);
	buffer_add_byte(&layers, ']');
	json_line_add(&input, "layers", layers.data);
	json_line_add(&input, "ceilings", ceilings_over(sandbox, rules)->text);
	return buffer_take(&input);
}

/* The layers above it all enforce. */
static struct stage_terms terms_of(const struct sandbox *sandbox, const struct rule_set *rules)
{
	const bool audits = rules->policy->summary.audit;
	struct stage_terms terms = {
		.audit = audits ? AUDIT_OWN : 0,
		.enforces = !audits || sandbox_next_layer(sandbox),
		.expires = sandbox->expires,
		.mounter_namespace = (sandbox->attached ? sandbox : sandbox_outermost(sandbox))
					     ->mounter_namespace
	};

	FOR_EACH(ceiling, &ceilings_over(sandbox, rules)->summaries) {
		terms.enforces |= !ceiling->audit;
		if (ceiling->audit && !audits)
			terms.audit = AUDIT_TRIAL;
	}
	return terms;
}

int table_take(struct sandbox *sandbox, struct rule_set *rules, struct job_result *result,
	       struct error *error)
{
	const json_t *ceilings = json_object_get(result->answer, "ceilings");
	const json_t *shown = json_object_get(result->answer, "rules");

	if (result->code < 0)
		return fail(error, result->code, "%s", result->error.text);
	if (!shown || !stages_keep_terms(&result->bytes, terms_of(sandbox, rules)))
		return fail(
			error, -EIO,
			"cgfence-compile gave a table that cannot be right. Install cgfence again");
	/* They only gain restrictions, so it does no harm if the change fails after this. */
	if (ceilings && !sandbox->parent) {
		free(rules->ceilings->text);
		rules->ceilings->text = json_to_text(ceilings);
	}
	free(rules->effective);
	rules->effective = json_to_text(json_object_get(result->answer, "effective"));
	json_digest(shown, rules->digest);
	sandbox->table_bytes = result->bytes.length;
	return 0;
}

int table_install(const struct kernel *kernel, uint32_t handle, struct job_result *result,
		  struct error *error)
{
	const int code = kernel_set_table(kernel, handle, &result->bytes);

	return code < 0 ? fail(error, -EIO, "the kernel did not take the policy: %s",
			       strerror(-code))
			: 0;
}

void table_add_rules(json_t *event, const struct sandbox *sandbox, const struct job_result *result)
{
	json_object_set_new(event, "digest", json_string(sandbox->rules.digest));
	json_object_set(event, "rules", json_object_get(result->answer, "rules"));
}

int table_prepare_probe(const struct kernel *kernel, struct error *error)
{
	static const char policy[] =
		EMPTY_POLICY("probe", "{\"kind\":\"read\",\"pattern\":\"" PROBE_ALLOWED_FILE
				      "\",\"text\":\"-\",\"origin\":\"-\"}");
	AUTO_JOB_RESULT struct job_result result = { 0 };
	json_t *input = json_pack("{s[{so}]}", "layers", "policy", json_loads(policy, 0, NULL));

	if (job_run((struct job_options){ HELPER_COMPILE, .input = input }, &result) < 0)
		return fail(error, result.code, "cannot compile a test policy: %s",
			    result.error.text);
	return table_install(kernel, PROBE_HANDLE, &result, error);
}
