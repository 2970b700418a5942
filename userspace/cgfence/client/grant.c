#include "cgfence/client/grant.h"

#include <errno.h>
#include <pwd.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/client/as_user.h"
#include "cgfence/client/ask.h"
#include "cgfence/client/prepare.h"
#include "cgfence/client/remembered.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/run/parents.h"
#include "cgfence/view/output.h"
#include "rules/json.h"
#include "rules/pattern.h"

static const char *const rule_lists[] = { "paths", "addresses", "hosts", "listen" };

static const json_t *sandbox_of(const json_t *shown)
{
	return json_object_get(shown, "sandbox");
}

static uid_t owner_of(const json_t *shown)
{
	return (uid_t)json_get_integer(sandbox_of(shown), "owner");
}

static bool is_nested(const json_t *shown)
{
	return json_get_text(sandbox_of(shown), "parent") != NULL;
}

static bool is_attached(const json_t *shown)
{
	return text_equal(json_get_text(sandbox_of(shown), "kind"), "attach");
}

/* A nested sandbox's stored request is confined code's word, so none of its files is opened. */
static json_t *request_to_build_on(const json_t *shown)
{
	AUTO_POLICY_SPEC struct policy_spec plain = { .uid = owner_of(shown) };

	if (!is_nested(shown))
		return json_deep_copy(json_object_get(shown, "request"));
	const struct passwd *owner = plain.uid == getuid() ? NULL : getpwuid(plain.uid);
	plain.home = owner ? xstrdup(owner->pw_dir) : own_home();
	plain.workspace = member_bytes(sandbox_of(shown), "workspace");
	return policy_spec_to_json(&plain);
}

static json_t *rules_beyond(const json_t *rules, const json_t *known)
{
	json_auto_t *seen = json_object();
	json_t *added = json_array();
	json_t *rule;
	size_t i;

	json_array_foreach(known, i, rule) {
		AUTO_FREE char *key = json_to_line(rule);

		json_object_set_new(seen, key, json_true());
	}
	json_array_foreach(rules, i, rule) {
		AUTO_FREE char *key = json_to_line(rule);

		if (!json_object_get(seen, key))
			json_array_append(added, rule);
	}
	return added;
}

/* A policy of nothing but the rules that `wider` has and `before` lacks. */
static json_t *difference(const json_t *wider, const json_t *before)
{
	AUTO_POLICY struct policy empty = { .name = member_bytes(wider, "name"),
					    .workspace = member_bytes(wider, "workspace"),
					    .home = member_bytes(wider, "home") };
	json_t *policy = policy_to_json(&empty);

	for (size_t i = 0; i < COUNT_OF(rule_lists); i++)
		json_object_set_new(policy, rule_lists[i],
				    rules_beyond(json_object_get(wider, rule_lists[i]),
						 json_object_get(before, rule_lists[i])));
	return policy;
}

/* NULL if the rules grant nothing. */
static char *granted_target(const json_t *rules, const struct access *access)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct error ignored;
	const char *rest;

	if (policy_from_json(rules, &policy, &ignored) < 0)
		return NULL;
	if (text_equal(access->kind, "host"))
		return policy.addresses.count || policy.hosts.count ? xstrdup(access->target)
								    : NULL;
	if (text_equal(access->kind, "listen"))
		return policy.listen.count ? xstrdup(access->target) : NULL;
	FOR_EACH(rule, &policy.paths)
		if (!rule_restricts(rule->kind) && rule->source.kind == SOURCE_FLAG)
			return *rule->pattern == '@' ? xstrdup(rule->pattern)
						     : pattern_split(rule->pattern, &rest);
	return NULL;
}

static int explain_nothing(const json_t *wider, const json_t *before, const struct access *access,
			   struct error *error)
{
	json_auto_t *notes =
		rules_beyond(json_object_get(wider, "notes"), json_object_get(before, "notes"));
	AUTO_FREE char *note = json_to_bytes(json_array_get(notes, 0));

	return fail(error, -EINVAL, "nothing is granted: %s", note ?: access->target);
}

static json_t *flags_of(json_t *request, const struct access *access)
{
	const char *key = access_request_key(access);

	if (!json_object_get(request, key))
		json_object_set_new(request, key, json_array());
	return json_object_get(request, key);
}

int grant_prepare(const json_t *shown, const struct access *access, json_t **ret,
		  struct error *error)
{
	const uid_t author = is_attached(shown) ? 0 : owner_of(shown);
	json_auto_t *request = request_to_build_on(shown);
	json_t *flags = flags_of(request, access);
	json_auto_t *flag = json_from_bytes(access->target);
	json_auto_t *before = NULL;
	json_auto_t *wider = NULL;

	if (is_attached(shown) && geteuid() != 0)
		return fail(error, -EPERM, "root attached this sandbox, so only root may widen it");
	/* The same flag may have been given at the start, and been overruled by a restriction. */
	for (size_t i = json_array_size(flags); i-- > 0;)
		if (json_equal(json_array_get(flags, i), flag))
			json_array_remove(flags, i);
	if (prepare_policy(request, author, owner_of(shown), &before, error) < 0)
		return -EINVAL;
	json_array_append(flags, flag);
	if (prepare_policy(request, author, owner_of(shown), &wider, error) < 0)
		return -EINVAL;

	json_auto_t *rules =
		difference(json_object_get(wider, "policy"), json_object_get(before, "policy"));
	AUTO_ACCESS struct access resolved = { access->kind, granted_target(rules, access) };
	if (!resolved.target)
		return explain_nothing(wider, before, access, error);
	*ret = json_pack("{s:O}", "policy", rules);
	access_to_json(&resolved, *ret);
	return 0;
}

static int make_parents(const void *access, UNUSED json_t *answer, UNUSED struct error *error)
{
	parents_make_for(((const struct access *)access)->target);
	return 0;
}

static void make_room_for(const json_t *shown, const json_t *prepared)
{
	AUTO_ACCESS struct access access = { 0 };
	json_auto_t *answer = NULL;
	struct error unused;

	if (access_from_json(prepared, &access) && text_equal(access.kind, "write"))
		as_user(owner_of(shown), make_parents, &access, &answer, &unused);
}

int grant_give(const json_t *shown, const json_t *prepared, time_t seconds, const json_t *answers,
	       json_t **ret_grant, struct error *error)
{
	AUTO_FREE char *id = member_bytes(sandbox_of(shown), "id");
	json_auto_t *request = client_request("allow");
	json_auto_t *reply = NULL;

	json_object_update_new(request, json_deep_copy(prepared));
	json_object_set_new(request, "name", json_from_bytes(id));
	if (seconds)
		json_object_set_new(request, "for", json_integer(seconds));
	if (answers)
		json_object_set_new(request, "answers", json_deep_copy(answers));
	const int result = ask(request, &reply, error);
	if (result < 0)
		return result;
	make_room_for(shown, prepared);
	*ret_grant = json_incref(json_object_get(reply, "grant"));
	return 0;
}

struct memory_change {
	const json_t *shown, *grant;
	bool keep;
};

static int change_memory(const void *input, UNUSED json_t *answer, struct error *error)
{
	const struct memory_change *change = input;
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_ACCESS struct access access = { 0 };

	if (!access_from_json(change->grant, &access))
		return fail(error, -EINVAL, "the grant names no access");
	return policy_from_json(json_object_get(change->shown, "policy"), &policy, error)
		       ?: remembered_set(&policy, &access, change->keep, error);
}

int grant_remember(const json_t *shown, const json_t *grant, bool keep, struct error *error)
{
	json_auto_t *answer = NULL;

	if (is_attached(shown) || is_nested(shown))
		return fail(
			error, -EINVAL,
			"grants are remembered only for sandboxes that `run` started from outside");
	return as_user(owner_of(shown), change_memory,
		       &(struct memory_change){ shown, grant, keep }, &answer, error);
}

char *grant_warning(const json_t *shown, const struct access *access)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct error unused;

	if (policy_from_json(json_object_get(shown, "policy"), &policy, &unused) < 0)
		return NULL;
	return access_warning(access, &policy);
}
