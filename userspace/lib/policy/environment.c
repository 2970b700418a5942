#include "policy/environment.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/credentials.h"
#include "policy/resolve/state.h"
#include "rules/pattern.h"

#define VALUE_PREFIX "value:"
#define MOST_NOTED 10
#define MOST_LISTED 100
#define LONGEST_LISTED 200

static const struct {
	const char *item;
	enum credential credential;
	const char *reason;
} value_kinds[] = {
	{ VALUE_PREFIX "key", CREDENTIAL_KEY, "its value holds a private key" },
	{ VALUE_PREFIX "token", CREDENTIAL_TOKEN, "its value holds a token of a well-known shape" },
	{ VALUE_PREFIX "password", CREDENTIAL_PASSWORD,
	  "its value holds a login, as in a URL, a connection string or JSON" },
};

const char *env_drop_reason(const char *item)
{
	for (size_t i = 0; i < COUNT_OF(value_kinds); i++)
		if (text_equal(item, value_kinds[i].item))
			return value_kinds[i].reason;
	return "the policy drops variables of this name";
}

int env_drop_check(const char *item, struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(value_kinds); i++)
		if (text_equal(item, value_kinds[i].item))
			return 0;
	if (!text_after(item, VALUE_PREFIX))
		return 0;
	return fail(
		error, -EINVAL,
		"\"%.200s\" is no kind of value; write value:password, value:key or value:token",
		item);
}

/* The first item that is `prefix` and then a pattern for this name, or NULL. */
static const char *first_match(const struct strlist *items, const char *prefix, const char *name)
{
	FOR_EACH(item, items) {
		const char *pattern = text_after(*item, prefix);

		if (pattern && pattern_name_matches(pattern, name))
			return *item;
	}
	return NULL;
}

static const char *value_in(const char *entry, const char *name)
{
	const char *rest = text_after(entry, name);

	return rest && *rest == '=' ? rest + 1 : NULL;
}

char **environment_find(const struct strlist *environment, const char *name)
{
	FOR_EACH(entry, environment)
		if (value_in(*entry, name))
			return entry;
	return NULL;
}

/* Whether the command gets this variable with another value than the inherited one. */
static bool is_replaced(const struct policy *policy, const char *entry)
{
	const size_t length = strcspn(entry, "=") + 1;

	FOR_EACH(setting, &policy->env_set)
		if (strncmp(*setting, entry, length) == 0)
			return true;
	return (policy->tmp && value_in(entry, "TMPDIR")) || value_in(entry, STATE_VARIABLE);
}

static void blank_out(char *value, const char *secret)
{
	const size_t length = strlen(secret);

	for (char *at = value; length >= SHORTEST_REPLACED_SECRET && (at = strstr(at, secret));
	     at += length)
		memset(at, '*', length);
}

/* What `secrets` names gets a stand-in wherever it occurs, and so is no reason to drop. */
static unsigned int credentials_left(const struct policy *policy, char *const *inherited,
				     const char *entry)
{
	AUTO_FREE char *copy = xstrdup(entry);
	char *value = strchr(copy, '=');

	if (!value || !credentials_in(++value))
		return 0;
	FOR_EACH(rule, &policy->secrets)
		for (char *const *other = inherited; *other; other++)
			blank_out(value, value_in(*other, rule->env) ?: "");
	return credentials_in(value);
}

const char *policy_drops_variable(const struct policy *policy, char *const *inherited,
				  const char *entry)
{
	AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));

	/* The matcher would end the name at a slash, which no pattern for a variable holds. */
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '=';
	if (is_replaced(policy, entry) || first_match(&policy->env_keep, "", name))
		return NULL;
	const char *by_name = first_match(&policy->env_drop, "", name);
	if (by_name || first_match(&policy->env_keep, ENV_ANY_VALUE, name))
		return by_name;
	const unsigned int found = credentials_left(policy, inherited, entry);
	for (size_t i = 0; i < COUNT_OF(value_kinds); i++)
		if ((found & value_kinds[i].credential) &&
		    strlist_has(&policy->env_drop, value_kinds[i].item))
			return value_kinds[i].item;
	return NULL;
}

bool policy_keeps_variable(const struct policy *policy, const char *name)
{
	return first_match(&policy->env_keep, "", name) ||
	       first_match(&policy->env_keep, ENV_ANY_VALUE, name);
}

/* Git refuses to run if half of a numbered setting is missing, so both halves are made harmless. */
static void mend_git_setting(const char *dropped, struct strlist *environment)
{
	const char *number =
		text_after(dropped, "GIT_CONFIG_KEY_") ?: text_after(dropped, "GIT_CONFIG_VALUE_");

	if (!number)
		return;
	const int length = (int)strcspn(number, "=");
	AUTO_FREE char *key = xasprintf("GIT_CONFIG_KEY_%.*s", length, number);
	AUTO_FREE char *value = xasprintf("GIT_CONFIG_VALUE_%.*s", length, number);
	size_t kept = 0;

	FOR_EACH(entry, environment)
		if (value_in(*entry, key) || value_in(*entry, value))
			free(*entry);
		else
			environment->items[kept++] = *entry;
	environment->count = kept;
	strlist_adopt(environment, xasprintf("%s=cgfence.dropped", key));
	strlist_adopt(environment, xasprintf("%s=", value));
}

void policy_environment(const struct policy *policy, char *const *inherited, struct strlist *ret)
{
	AUTO_STRLIST struct strlist dropped_by_value = { 0 };
	bool sets_tmp = false;

	for (char *const *entry = inherited; *entry; entry++) {
		const char *item = policy_drops_variable(policy, inherited, *entry);

		if (!item && !is_replaced(policy, *entry))
			strlist_add(ret, *entry);
		else if (item && text_after(item, VALUE_PREFIX))
			strlist_add(&dropped_by_value, *entry);
	}
	FOR_EACH(entry, &dropped_by_value)
		mend_git_setting(*entry, ret);
	FOR_EACH(setting, &policy->env_set)
		sets_tmp |= value_in(*setting, "TMPDIR") != NULL;
	if (policy->tmp && !sets_tmp)
		strlist_adopt(ret, xasprintf("TMPDIR=%s", policy->tmp));
	if (policy->state)
		strlist_adopt(ret, xasprintf(STATE_VARIABLE "=%s", policy->state));
	strlist_add_all(ret, &policy->env_set);
}

void policy_note_environment(const struct policy *policy, char *const *inherited,
			     struct strlist *notes)
{
	AUTO_STRLIST struct strlist names = { 0 };
	size_t count = 0;

	for (char *const *entry = inherited; *entry; entry++) {
		const char *item = policy_drops_variable(policy, inherited, *entry);

		if (item && text_after(item, VALUE_PREFIX) && count++ < MOST_NOTED)
			strlist_adopt(&names, xstrndup(*entry, strcspn(*entry, "=")));
	}
	if (!count)
		return;
	AUTO_FREE char *list = strlist_join(&names, ", ");
	strlist_adopt(
		notes,
		xasprintf(
			"dropped from the environment for holding a credential: %s%s. "
			"--env NAME or `env.keep` lets one in; `cgfence explain env '*'` lists all",
			list, count > MOST_NOTED ? " and more" : ""));
}

void policy_list_dropped(const struct policy *policy, char *const *inherited, struct strlist *ret)
{
	for (char *const *entry = inherited; *entry && ret->count < MOST_LISTED; entry++) {
		const size_t length = strcspn(*entry, "=");
		AUTO_FREE char *name = xstrndup(*entry, length);

		if (length && length <= LONGEST_LISTED && !policy_has_stand_in(policy, name) &&
		    policy_drops_variable(policy, inherited, *entry))
			strlist_add(ret, name);
	}
}

bool policy_has_stand_in(const struct policy *policy, const char *name)
{
	FOR_EACH(rule, &policy->secrets)
		if (text_equal(rule->env, name))
			return true;
	return false;
}
