#include "explain/offer.h"

#include <string.h>

#include "base/text.h"

/* A cache's entries come and go, whatever they are named. */
static char *cache_folder(const char *home, const char *path)
{
	static const char *const parents[] = { "/.cache/", "/.local/state/" };
	const char *in_home = path_beneath(path, home);

	for (size_t i = 0; in_home && i < COUNT_OF(parents); i++) {
		const char *name = text_after(in_home, parents[i]);
		const char *end = name ? strchr(name, '/') : NULL;

		if (end)
			return xstrndup(path, (size_t)(end - path));
	}
	return NULL;
}

char *lasting_path(const struct surroundings *surroundings, const char *path, bool is_new)
{
	AUTO_FREE char *folder = cache_folder(surroundings->home, path);

	if (folder && !path_beneath(surroundings->workspace, folder))
		return TAKE(folder);
	if (!is_new || !name_is_volatile(basename(path)))
		return xstrdup(path);
	AUTO_FREE char *parent = xstrndup(path, (size_t)(strrchr(path, '/') - path));
	return folder_is_shared(surroundings, parent) ? NULL : TAKE(parent);
}

char *allow_command(const char *sandbox, const struct offer *offer)
{
	AUTO_FREE char *word = text_for_shell(offer->scope);

	return xasprintf("cgfence allow %s --%s %s", sandbox, offer->access, word);
}

void offer_describe(json_t *event, const struct offer *offer, char *hint)
{
	AUTO_FREE char *advice = hint;
	AUTO_FREE char *warning = offer->risk ? xasprintf("Careful: %s. %s", offer->risk,
							  offer->scope ? "If you mean it: " : "")
					      : xstrdup("");

	json_object_set_new(event, "hint", json_sprintf("%s%s", warning, advice));
	json_object_update_new(
		event, json_pack("{ss* ss*}", "access", offer->access, "risk", offer->risk));
	if (offer->scope)
		json_object_set_new(event, "scope", json_from_bytes(offer->scope));
}

void offer_done(struct offer *offer)
{
	free(TAKE(offer->scope));
}
