/* Whatever `check --bundle` passes, every machine must be able to keep and to read again. */
#include <string.h>

#include "bundle/bundle.h"
#include "fuzz.h"
#include "policy/parse/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_STRLIST struct strlist warnings = { 0 };
	json_auto_t *bundle = NULL;
	struct error error;
	const char *name;
	json_t *policy;

	if (bundle_parse("bundle", text, &bundle, &warnings, &error) < 0)
		return 0;
	require(bundle_is_sound(bundle));
	json_object_foreach(json_object_get(bundle, "policies"), name, policy) {
		AUTO_FREE char *written = json_to_bytes(policy);
		AUTO_POLICY_FILE struct policy_file file = { 0 };
		const struct buffer bytes = { .data = written, .length = strlen(written) };

		require(policy_file_parse(name, &bytes, &file, &error) == 0);
	}
	return 0;
}
