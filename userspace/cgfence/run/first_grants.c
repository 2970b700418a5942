#include "cgfence/run/first_grants.h"

#include "cgfence/client/ask.h"
#include "cgfence/client/grant.h"
#include "cgfence/client/remembered.h"
#include "cgfence/options/policy_spec.h"

static int give(const char *sandbox_id, const struct access *access, const char *home,
		struct strlist *given, struct error *error)
{
	json_auto_t *shown = NULL;
	json_auto_t *prepared = NULL;
	json_auto_t *grant = NULL;
	int result = ask_about("show", sandbox_id, &shown, error);

	result = result ?: grant_prepare(shown, access, &prepared, error);
	result = result ?: grant_give(shown, prepared, 0, NULL, &grant, error);
	if (result == 0)
		strlist_adopt(given, access_in_words(access, home));
	return result;
}

static void give_remembered(const char *sandbox_id, const struct policy *policy,
			    struct strlist *given, struct strlist *notes)
{
	json_auto_t *entries = NULL;
	struct error error;
	json_t *entry;
	size_t i;

	if (remembered_list(policy, &entries, &error) < 0) {
		strlist_adopt(notes, xasprintf("remembered grants are left out: %s", error.text));
		return;
	}
	json_array_foreach(entries, i, entry) {
		AUTO_ACCESS struct access access = { 0 };

		if (access_from_json(entry, &access) &&
		    give(sandbox_id, &access, policy->home, given, &error) < 0)
			strlist_adopt(notes,
				      xasprintf("a remembered grant is left out: %s", error.text));
	}
}

static int give_flags(const char *sandbox_id, const char *kind, const struct strlist *paths,
		      const char *home, struct strlist *given, struct error *error)
{
	int result = 0;

	FOR_EACH(path, paths) {
		AUTO_ACCESS struct access access = { .kind = kind };

		result = result ?: path_from_argument(*path, home, &access.target, error);
		result = result ?: give(sandbox_id, &access, home, given, error);
	}
	return result;
}

int first_grants_give(const struct arguments *arguments, const char *sandbox_id,
		      const struct policy *policy, struct strlist *given, struct strlist *notes,
		      struct error *error)
{
	const struct strlist *values = arguments->values;
	int result = give_flags(sandbox_id, "read", &values[OPTION_FIRST_GRANT_READ], policy->home,
				given, error);

	result = result
			 ?: give_flags(sandbox_id, "write", &values[OPTION_FIRST_GRANT_WRITE],
				       policy->home, given, error);
	if (result == 0)
		give_remembered(sandbox_id, policy, given, notes);
	return result;
}
