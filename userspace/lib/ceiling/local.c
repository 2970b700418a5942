#include "ceiling/local.h"

#include "base/paths.h"
#include "bundle/bundle.h"
#include "bundle/store.h"
#include "ceiling/resolve.h"
#include "ceiling/source.h"

static int add_file(json_t *sources, struct error *error)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	json_auto_t *source = NULL;
	const int result = ceiling_source_read(CEILING_FILE, &source, error)
				   ?: ceiling_source_parse(source, &file, error);

	if (result == -ENOENT)
		return 0;
	json_auto_t *good = result == 0 ? TAKE(source) : ceiling_source_kept();
	return good ? json_array_append(sources, good) : result;
}

static int add_bundle(json_t *sources, struct error *error)
{
	json_auto_t *bundle = NULL;
	const int result = bundle_load(BUNDLE_DIR, &bundle, error);

	bundle_add_sources(bundle, sources);
	return result == -ENOENT ? 0 : result;
}

int ceilings_of_machine(const struct policy_spec *spec, const struct policy *policy,
			struct ceilings *ret, struct error *error)
{
	const struct policy_spec subject = ceiling_subject(spec, policy, spec->uid);
	json_auto_t *sources = json_array();

	return add_file(sources, error) ?: add_bundle(sources, error) ?: ceilings_resolve_for_user(sources, &subject, ret, error) ?: ceilings_extend(ret, policy, error);
}
