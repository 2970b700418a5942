#include "cgfence/run/placeholders.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/variables.h"
#include "cgfence/limits.h"
#include "login/kinds.h"
#include "login/stand_in.h"

/* A shorter value is likely to turn up elsewhere by chance. */
#define DISTINCTIVE_BYTES 8

/* As long as the value where it can be, so that the gateway can swap it into a reply. */
static char *make_stand_in(const char *value)
{
	static const char alphabet[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	struct buffer text = { 0 };

	buffer_add_text(&text, STAND_IN_PREFIX);
	while (text.length < MAX(strlen(value), SHORTEST_STAND_IN))
		buffer_add_byte(&text, alphabet[arc4random_uniform(sizeof(alphabet) - 1)]);
	return buffer_take(&text);
}

static char *replaced(const char *entry, const char *value, const char *stand_in)
{
	const char *rest = strchrnul(entry, '=');
	struct buffer text = { 0 };

	buffer_add(&text, entry, (size_t)(rest - entry));
	for (const char *found; (found = strstr(rest, value)); rest = found + strlen(value))
		buffer_printf(&text, "%.*s%s", (int)(found - rest), rest, stand_in);
	buffer_add_text(&text, rest);
	return buffer_take(&text);
}

/* The variable is set even if `env.drop` names it. */
static void substitute(struct strlist *environment, const char *name, const char *value,
		       const char *stand_in)
{
	bool is_set = false;

	FOR_EACH(entry, environment) {
		AUTO_FREE char *old = *entry;
		const char *rest = text_after(old, name);
		const bool is_own = rest && *rest == '=';

		is_set |= is_own;
		*entry = is_own                              ? xasprintf("%s=%s", name, stand_in)
			 : strlen(value) < DISTINCTIVE_BYTES ? TAKE(old)
							     : replaced(old, value, stand_in);
	}
	if (!is_set)
		strlist_adopt(environment, xasprintf("%s=%s", name, stand_in));
}

static bool holds(const json_t *json, const char *escaped_value)
{
	const char *key;
	const json_t *member;

	if (json_is_string(json))
		return strstr(json_string_value(json), escaped_value);
	for (size_t i = 0; i < json_array_size(json); i++)
		if (holds(json_array_get(json, i), escaped_value))
			return true;
	json_object_foreach((json_t *)json, key, member)
		if (holds(member, escaped_value))
			return true;
	return false;
}

static int check_value(const struct placeholders *placeholders, const struct secret_rule *rule,
		       const char *value, struct error *error)
{
	AUTO_FREE char *escaped = text_escape(value, strlen(value));
	bool is_plain = strlen(value) <= LIMIT_SECRET_BYTES;

	for (const char *next = value; *next; next++)
		is_plain &= !iscntrl((unsigned char)*next);
	if (!is_plain)
		return fail(error, -EINVAL,
			    "%s: %s cannot go in a header: it has a line break or another control "
			    "character, or is longer than %d bytes. Set it again without",
			    rule->source.origin, rule->env, LIMIT_SECRET_BYTES);
	if (strlen(value) >= DISTINCTIVE_BYTES && holds(placeholders->request, escaped))
		return fail(
			error, -EINVAL,
			"%s: the value of %s is also on the command line or in a rule, where the "
			"sandbox and the log would see it. Let the command read the variable "
			"itself",
			rule->source.origin, rule->env);
	return 0;
}

/* Two variables with one value get one stand-in, which then serves the hosts of both. */
static char *stand_in_for(json_t *made, const char *value, bool is_login)
{
	const char *name;
	const json_t *secret;

	json_object_foreach(made, name, secret) {
		AUTO_FREE char *earlier = json_to_bytes(json_object_get(secret, "value"));

		if (text_equal(earlier, value))
			return json_to_bytes(json_object_get(secret, "stand_in"));
	}
	return is_login ? stand_in_of(value, STAND_IN_PREFIX) : make_stand_in(value);
}

int stand_ins_make(const struct placeholders *placeholders, struct strlist *environment,
		   struct strlist *notes, json_t *into, struct error *error)
{
	AUTO_STRLIST struct strlist seen = { 0 };

	FOR_EACH(rule, &placeholders->policy->secrets) {
		const char *value = variables_get(placeholders->inherited, rule->env);
		const bool is_login = login_kind_named(rule->source.text);

		if (strlist_has(&seen, rule->env) || (is_login && (!value || !*value)))
			continue;
		strlist_add(&seen, rule->env);
		if (!value || !*value) {
			strlist_adopt(notes,
				      xasprintf("%s: the secret %s is left out: it is not set",
						rule->source.origin, rule->env));
			continue;
		}
		/* A parent's stand-in is passed on, and its own gateway rules hold for it. */
		if (placeholders->nested && text_after(value, STAND_IN_PREFIX)) {
			substitute(environment, rule->env, value, value);
			continue;
		}
		const int result = check_value(placeholders, rule, value, error);
		if (result < 0)
			return result;
		AUTO_FREE char *stand_in = stand_in_for(into, value, is_login);
		substitute(environment, rule->env, value, stand_in);
		json_object_set_new(into, rule->env,
				    json_pack("{ss so}", "stand_in", stand_in, "value",
					      json_from_bytes(value)));
	}
	return 0;
}
