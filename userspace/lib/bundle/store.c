#include "bundle/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "bundle/bundle.h"

#define STORE_FORMAT 1
#define STATE_FILE "state.json"

int bundle_load(const char *folder, json_t **ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s/" STATE_FILE, folder);

	if (access(folder, F_OK) < 0 && errno == ENOENT)
		return fail(error, -ENOENT, "there is no bundle in %s", folder);
	json_auto_t *state = json_load_file(path, 0, NULL);
	json_t *bundle = json_object_get(state, "bundle");
	if (json_get_integer(state, "v") != STORE_FORMAT || !bundle_is_sound(bundle))
		return fail(error, -EBADMSG, "%s is unreadable, damaged or from a newer cgfence",
			    path);
	*ret = json_incref(bundle);
	return 0;
}

static int put(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return file_replace_synced(path, text, 0644);
}

static int fill(const char *draft, const json_t *bundle)
{
	json_auto_t *state = json_pack("{si sO}", "v", STORE_FORMAT, "bundle", bundle);
	AUTO_FREE char *line = json_to_line(state);
	AUTO_FREE char *policies = xasprintf("%s/policies", draft);
	int result = folder_make(policies, 0755) ?: put(draft, STATE_FILE, line);
	const char *name;
	json_t *policy;

	json_object_foreach(json_object_get(bundle, "policies"), name, policy) {
		AUTO_FREE char *file = xasprintf("%s.yaml", name);
		AUTO_FREE char *text = json_to_bytes(policy);

		result = result ?: put(policies, file, text);
	}
	return result;
}

static int swap_in(const char *draft, const char *folder)
{
	if (renameat2(AT_FDCWD, draft, AT_FDCWD, folder, RENAME_EXCHANGE) < 0 &&
	    (errno != ENOENT || rename(draft, folder) < 0))
		return -errno;
	folder_sync_around(folder);
	return 0;
}

int bundle_store(const char *folder, const json_t *bundle, struct error *error)
{
	AUTO_FREE char *draft = xasprintf("%s.draft", folder);

	folder_remove(draft);
	const int result = fill(draft, bundle) ?: swap_in(draft, folder);
	folder_remove(draft);
	return result < 0 ? fail(error, result, "it cannot be kept in %s: %s", folder,
				 strerror(-result))
			  : 0;
}

void bundle_remove(const char *folder)
{
	AUTO_FREE char *draft = xasprintf("%s.draft", folder);

	folder_remove(draft);
	if (rename(folder, draft) == 0)
		folder_remove(draft);
}
