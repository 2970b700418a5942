/* cgfence-left: as a sandbox's owner, tells cgfenced which of the reported paths are still there.
 */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "left/describe.h"
#include "policy/resolve/resolution.h"
#include "process/job_main.h"
#include "rules/json.h"

static bool is_unwritable_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXOTH) &&
	       status.st_uid == 0 && access(path, W_OK) < 0;
}

/* A sandbox can close a folder to its owner, so what cannot be looked at counts as there. */
static void look_at(const char *path, struct resolution_cache *cache, json_t *found,
		    json_t *members)
{
	struct stat status = { 0 };

	if (lstat(path, &status) < 0 && (errno == ENOENT || errno == ENOTDIR))
		return;
	json_t *item = json_pack("{so}", "path", json_from_bytes(path));
	if (!status.st_mode) {
		json_object_set_new(item, "is_unknown", json_true());
		json_object_set_new(members, "left_incomplete", json_true());
	}
	if (S_ISLNK(status.st_mode)) {
		AUTO_FREE char *target = resolution_target(cache, path);

		json_object_set_new(item, "target", json_from_bytes(target));
		json_object_set_new(item, "is_program",
				    json_boolean(is_unwritable_program(target)));
	}
	json_array_append_new(found, item);
}

struct policies {
	struct policy items[LAYERS_MAX];
	struct layers layers;
};

static void policies_done(struct policies *policies)
{
	for (size_t i = 0; i < LAYERS_MAX; i++)
		policy_done(&policies->items[i]);
}

static int read_policies(const json_t *list, struct policies *ret, struct error *error)
{
	if (!json_array_size(list) || json_array_size(list) > LAYERS_MAX)
		return fail(error, -EINVAL, "its input has no list of policies");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const int result = policy_from_json(json_array_get(list, i), &ret->items[i], error);

		if (result < 0)
			return result;
		ret->layers.items[ret->layers.count++] = &ret->items[i];
	}
	return 0;
}

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	json_t *answer = output->answer;
	AUTO(policies_done) struct policies policies = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };
	AUTO_RESOLUTION_CACHE struct resolution_cache cache = { 0 };
	json_auto_t *found = json_array();
	json_auto_t *members = json_object();
	const int result = read_policies(json_object_get(input, "policies"), &policies, error);

	if (result < 0)
		return result;
	if (json_to_strlist(json_object_get(input, "paths"), &paths) < 0)
		return fail(error, -EINVAL, "its input has no list of paths");
	FOR_EACH(path, &paths)
		look_at(*path, &cache, found, members);
	left_describe(members, found, &policies.layers);
	return json_object_update(answer, members);
}

int main(int count, char **arguments)
{
	(void)count;
	return job_serve(HELPER_LEFT, arguments, work);
}
