#include "cgfence/client/access.h"

#include <errno.h>

#include "base/text.h"
#include "cgfence/options/policy_spec.h"

static const struct {
	const char *kind, *verb;
	enum option_id option;
} kinds[] = {
	{ "read", "read", OPTION_GRANT_READ },
	{ "write", "change", OPTION_GRANT_WRITE },
	{ "host", "reach", OPTION_GRANT_HOST },
};

int access_from_arguments(const struct arguments *arguments, struct access *ret,
			  struct error *error)
{
	AUTO_FREE char *home = own_home();
	const char *value = NULL;

	if (__builtin_popcountll(arguments->given & TAKES_ACCESS) != 1)
		return fail(error, -EINVAL,
			    "name exactly one of --read PATH, --write PATH and --host DEST.");
	for (size_t i = 0; !value && i < COUNT_OF(kinds); i++) {
		value = option_value(arguments, kinds[i].option);
		ret->kind = kinds[i].kind;
	}
	if (option_given(arguments, OPTION_GRANT_HOST)) {
		ret->target = xstrdup(value);
		return 0;
	}
	return path_from_argument(value, home, &ret->target, error);
}

bool access_from_json(const json_t *object, struct access *ret)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal(json_get_text(object, "access"), kinds[i].kind)) {
			*ret = (struct access){ kinds[i].kind,
						json_to_bytes(json_object_get(object, "target")) };
			return ret->target != NULL;
		}
	return false;
}

void access_to_json(const struct access *access, json_t *object)
{
	json_object_set_new(object, "access", json_string(access->kind));
	json_object_set_new(object, "target", json_from_bytes(access->target));
}

bool access_equal(const struct access *a, const struct access *b)
{
	return text_equal(a->kind, b->kind) && text_equal(a->target, b->target);
}

char *access_in_words(const struct access *access, const char *home)
{
	AUTO_FREE char *target = path_abbreviate(access->target, home);
	const char *verb = access->kind;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal(access->kind, kinds[i].kind))
			verb = kinds[i].verb;
	return xasprintf("%s %s", verb, target);
}

void access_done(struct access *access)
{
	free(TAKE(access->target));
}
