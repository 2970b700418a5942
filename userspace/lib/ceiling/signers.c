#include "ceiling/signers.h"

#include <errno.h>
#include <string.h>

#include "bundle/bundle.h"
#include "ceiling/signature.h"

static int verify(const json_t *keys, const char *signature, const char *text, struct error *error)
{
	AUTO_STRLIST struct strlist list = { 0 };

	json_to_strlist(keys, &list);
	return signature_verify(&list, signature, text, strlen(text), error);
}

int bundle_open(const char *text, const char *signature, json_t *machine_keys,
		const json_t *signers, json_t **ret, struct error *error)
{
	json_t *inherited = json_equal(json_object_get(signers, "in_place_of"), machine_keys)
				    ? json_object_get(signers, "keys")
				    : NULL;
	AUTO_STRLIST struct strlist warnings = { 0 };
	json_auto_t *bundle = NULL;
	const int result = verify(inherited ?: machine_keys, signature, text, error);

	if (result < 0)
		return fail(error, result, "%s%s", error->text,
			    inherited ? " (an earlier bundle's `keys` stand for `bundle.keys` here)"
				      : "");
	RETURN_ON_ERROR(bundle_parse("bundle", text, &bundle, &warnings, error));
	json_t *own = json_object_get(bundle, "keys");
	/* Otherwise a slip in that list would shut every machine off from later bundles. */
	if (own && verify(own, signature, text, error) < 0)
		return fail(error, -EKEYREJECTED,
			    "none of its own `keys` has signed it. Sign it with the old key and "
			    "the new, "
			    "and publish both signatures in one file");
	if (own || inherited)
		json_object_set_new(bundle, "signers",
				    json_pack("{sO sO}", "keys", own ?: inherited, "in_place_of",
					      machine_keys));
	*ret = TAKE(bundle);
	return 0;
}
