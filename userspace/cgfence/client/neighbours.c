#include "cgfence/client/neighbours.h"

#include <errno.h>

#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/run/confinement.h"
#include "rules/json.h"

static bool overlaps(const struct strlist *starts, const char *folder)
{
	FOR_EACH(start, starts)
		if (path_beneath(folder, *start) || path_beneath(*start, folder))
			return true;
	return false;
}

/* -ESRCH if it has ended since it was listed. */
static int add_neighbour(const char *id, struct neighbours *neighbours, struct error *error)
{
	json_auto_t *shown = NULL;
	struct policy policy = { 0 };
	const int result =
		ask_about("show", id, &shown, error)
			?: policy_from_json(json_object_get(shown, "policy"), &policy, error);

	if (result == 0)
		ARRAY_PUSH(&neighbours->policies, policy);
	return result;
}

int neighbours_find(const struct strlist *starts, bool wants_all, struct neighbours *ret,
		    struct error *error)
{
	json_auto_t *reply = NULL;
	bool knows_own_workspace = false;
	const json_t *sandbox;
	size_t i;

	/* A nested sandbox has its parent's pins, and reads nothing that its parent may not. */
	if (self_is_confined())
		return 0;
	const int listed = ask_about("list", NULL, &reply, error);
	/* Without a daemon nothing starts, and what else is wrong is worth hearing first. */
	if (listed < 0)
		return listed == -ENOTCONN ? 0 : listed;
	json_array_foreach(json_object_get(reply, "sandboxes"), i, sandbox) {
		AUTO_FREE char *folder =
			json_to_bytes(json_object_get(sandbox, "original"))
				?: json_to_bytes(json_object_get(sandbox, "workspace"));
		const bool is_own_workspace = text_equal(folder, starts->items[0]);

		/* Those of one workspace have all pinned what any of them needs, so one will do. */
		if (!folder || json_get_text(sandbox, "parent") ||
		    (is_own_workspace && knows_own_workspace) ||
		    !(wants_all || overlaps(starts, folder)))
			continue;
		const int result = add_neighbour(json_get_text(sandbox, "id"), ret, error);
		if (result < 0 && result != -ESRCH)
			return result;
		knows_own_workspace |= is_own_workspace && result == 0;
	}
	return 0;
}
