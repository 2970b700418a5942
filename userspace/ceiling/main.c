/* cgfence-ceiling: reads ceilings and bundles for cgfenced, which parses neither as root. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "bundle/bundle.h"
#include "ceiling/resolve.h"
#include "ceiling/signature.h"
#include "process/job_main.h"
#include "rules/json.h"

static int resolve(const json_t *input, json_t *answer, struct error *error)
{
	AUTO_POLICY_REQUEST struct policy_request request = { 0 };
	AUTO_CEILINGS struct ceilings ceilings = { 0 };

	return policy_request_from_json(json_object_get(input, "request"), &request, error)
		       ?: ceilings_resolve_for_user(json_object_get(input, "sources"), &request, &ceilings, error)
		       ?: json_object_set_new(answer, "ceilings", ceilings_to_json(&ceilings));
}

/* No byte of it is parsed before its signature is known to be good. */
static int open_bundle(const json_t *input, json_t *answer, struct error *error)
{
	AUTO_FREE char *text = json_to_bytes(json_object_get(input, "bundle"));
	AUTO_FREE char *signature = json_to_bytes(json_object_get(input, "signature"));
	AUTO_STRLIST struct strlist keys = { 0 };
	AUTO_STRLIST struct strlist warnings = { 0 };
	json_t *bundle = NULL;

	if (!text)
		return fail(error, -EINVAL, "it holds a NUL byte. Save it as UTF-8");
	json_to_strlist(json_object_get(input, "keys"), &keys);
	return signature_verify(&keys, signature ?: "", text, strlen(text), error)
		       ?: bundle_parse("bundle", text, &bundle, &warnings, error)
		       ?: json_object_set_new(answer, "bundle", bundle);
}

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	json_t *answer = output->answer;
	AUTO_STRLIST struct strlist warnings = { 0 };
	const char *op = json_get_text(input, "op");

	if (text_equal(op, "check"))
		return ceiling_check(json_object_get(input, "source"), &warnings, error);
	return (text_equal(op, "resolve") ? resolve : open_bundle)(input, answer, error);
}

int main(int count, char **arguments)
{
	(void)count;
	return job_serve(HELPER_CEILING, arguments, work);
}
