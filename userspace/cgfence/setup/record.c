/* What `setup` has changed, so that --undo takes back that and nothing else. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"
#include "cgfence/setup/parts.h"

#define RECORD_FILE STATE_DIR "/setup.json"
#define RECORD_VERSION 1

static char *record_path(const struct setup *setup)
{
	return xasprintf("%s" RECORD_FILE, setup->root);
}

int setup_record_read(struct setup *setup, struct error *error)
{
	AUTO_FREE char *path = record_path(setup);
	AUTO_FREE char *text = NULL;
	const int result = plan_read_file(path, &text, error);

	if (result < 0)
		return result;
	setup->record = text ? json_loads(text, 0, NULL)
			     : json_pack("{si s{}}", "version", RECORD_VERSION, "places");
	if (json_get_integer(setup->record, "version") != RECORD_VERSION ||
	    !json_is_object(json_object_get(setup->record, "places")))
		return fail(error, -EINVAL,
			    "%s is damaged, or from a newer cgfence. Remove it to start afresh",
			    path);
	return 0;
}

int setup_record_write(const struct setup *setup, struct error *error)
{
	AUTO_FREE char *path = record_path(setup);
	AUTO_FREE char *line = json_to_line(setup->record);
	const int result = boot_file_replace(path, line, strlen(line));

	return result < 0 ? fail(error, result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

void setup_record_remove(const struct setup *setup)
{
	AUTO_FREE char *path = record_path(setup);

	unlink(path);
}

/* Of a list that was edited since, only bpf is taken out. */
static char *value_before(const json_t *change, const char *now)
{
	AUTO_FREE char *before = json_to_bytes(json_object_get(change, "before"));
	AUTO_FREE char *after = json_to_bytes(json_object_get(change, "after"));

	if (!now)
		return NULL;
	if (text_equal(now, after))
		return TAKE(before);
	return lsm_has_bpf(after) && !lsm_has_bpf(before) ? lsm_without_bpf(now) : xstrdup(now);
}

int setup_record_next_value(struct setup *setup, const char *place, const char *text,
			    enum cmdline_syntax syntax, char **ret, struct error *error)
{
	json_t *places = json_object_get(setup->record, "places");
	AUTO_FREE char *key = text_escape(place, strlen(place));
	AUTO_FREE char *now = cmdline_get(text, syntax, "lsm");
	const json_t *known = json_object_get(places, key);

	if (setup->undo) {
		*ret = value_before(known ?: json_object_get(places, DEFAULT_PLACE), now);
		return 0;
	}
	if (cmdline_has_open_quote(text, syntax))
		return fail(error, -EINVAL, "%s has a quote that is never closed. Mend that first",
			    place);
	const bool is_ready = lsm_line_gives_bpf(setup->root, text, syntax);
	if (!is_ready && !(*ret = lsm_wanted(setup->root, text, syntax)))
		return fail(error, -ENODATA, UNKNOWN_LSMS);
	if (is_ready && now)
		*ret = xstrdup(now);
	if (!setup->list && *ret)
		setup->list = xstrdup(*ret);

	json_auto_t *change = json_pack("{so so}", "before", json_from_bytes(now), "after",
					json_from_bytes(*ret));
	/* One that is new since the first run, and is ready, has inherited that run's change. */
	if (!is_ready || !json_object_get(setup->record, "loader"))
		json_object_set(places, key, change);
	if (!json_object_get(places, DEFAULT_PLACE))
		json_object_set(places, DEFAULT_PLACE, change);
	return 0;
}
