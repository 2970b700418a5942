#include "cgfence/client/prepare.h"

#include "cgfence/client/as_user.h"
#include "cgfence/client/neighbours.h"
#include "policy/resolve/history.h"
#include "rules/json.h"

static int resolve(const void *input, json_t *answer, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec request = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	int result = policy_spec_from_json(input, &request, error);

	request.find_neighbours = neighbours_find;
	result = result ?: policy_resolve(&request, &policy, &notes, error);
	if (result < 0)
		return result;
	json_object_set_new(answer, "policy", policy_to_json(&policy));
	json_object_set_new(answer, "request", policy_spec_to_json(&request));
	json_object_set_new(answer, "trust_lapsed", json_boolean(request.trust_lapsed));
	json_object_set_new(answer, "notes", json_from_strlist(&notes));
	return 0;
}

static int record(const void *input, UNUSED json_t *answer, struct error *error)
{
	AUTO_POLICY struct policy policy = { 0 };

	return policy_from_json(input, &policy, error) ?: history_record(&policy, error);
}

int prepare_policy(const json_t *request, uid_t author, uid_t owner, json_t **ret,
		   struct error *error)
{
	json_auto_t *resolved = NULL;
	json_auto_t *recorded = NULL;
	int result = as_user(author, resolve, request, &resolved, error);

	if (result == 0)
		result = as_user(owner, record, json_object_get(resolved, "policy"), &recorded,
				 error);
	if (result == 0)
		*ret = TAKE(resolved);
	return result;
}
