/* Any text is either refused with its place, or resolves to something the daemon accepts. */
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "policy/parse/parse.h"
#include "policy/resolve/resolve.h"
#include "rules/json.h"

static void require_place(const struct error *error, const char *path)
{
	const char *rest = text_after(error->text, path);

	require(rest && rest[0] == ':' && rest[1] >= '1' && rest[1] <= '9');
}

static void resolve(const char *path)
{
	AUTO_POLICY_SPEC struct policy_spec spec = {
		.workspace = xstrdup("/nonexistent/w*rk"),
		.home = xstrdup("/nonexistent"),
		.tmp = xstrdup("/nonexistent/tmp"),
	};
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_POLICY struct policy received = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	struct error error;

	strlist_add(&spec.policies, path);
	strlist_add(&spec.write, "/nonexistent/more");
	strlist_add(&spec.environment, "A=../?/\\");
	strlist_add(&spec.environment, "B=@b");
	if (policy_resolve(&spec, &policy, &notes, &error) < 0) {
		require(!strstr(error.text, "of the policy is malformed"));
		return;
	}
	json_auto_t *sent = policy_to_json(&policy);
	require(policy_from_json(sent, &received, &error) == 0);
	json_auto_t *again = policy_to_json(&received);
	require(json_equal(sent, again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct error error;

	buffer_add(&bytes, data, size);
	if (policy_file_parse("input", &bytes, &file, &error) < 0)
		require_place(&error, "input");
	/* Whatever else `extends` names would be opened on this machine. */
	else if (!file.lists[LIST_EXTENDS].count)
		resolve(input_as_file(data, size));
	return 0;
}
