/* cgfence-left: as a sandbox's owner, tells cgfenced which of the reported paths are still there.
 */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mounts_json.h"
#include "left/describe.h"
#include "policy/resolve/resolution.h"
#include "process/job_main.h"
#include "rules/find_rule.h"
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

/* Of the names that the host has for a file, the one that the rules speak of. */
static char *name_in_rules(const char *path, const struct mounts *mounts,
			   const struct policy *policy)
{
	const struct mount *mount = mounts_find(mounts, path);
	AUTO_FREE char *inner = mount ? mount_inner_path(mount, path) : NULL;
	AUTO_STRLIST struct strlist names = { 0 };

	if (inner)
		mounts_names_of(mounts, mount->device, inner, &names);
	FOR_EACH(name, &names)
		if (names.count > 1 && find_path_rule(policy, RULE_WRITE, *name, false))
			return xstrdup(*name);
	return xstrdup(path);
}

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	json_t *answer = output->answer;
	AUTO(policies_done) struct policies policies = { 0 };
	AUTO_MOUNTS struct mounts mounts = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };
	AUTO_RESOLUTION_CACHE struct resolution_cache cache = { 0 };
	json_auto_t *found = json_array();
	json_auto_t *members = json_object();
	json_t *list = json_object_get(input, "policies");
	const json_t *ceilings = json_object_get(input, "ceilings");

	for (size_t i = 0; i < json_array_size(ceilings); i++)
		json_array_append(list, json_object_get(json_array_get(ceilings, i), "rules"));
	const int result = read_policies(list, &policies, error);
	if (result < 0)
		return result;
	if (json_to_strlist(json_object_get(input, "paths"), &paths) < 0)
		return fail(error, -EINVAL, "its input has no list of paths");
	mounts_from_json(json_object_get(input, "mounts"), &mounts);
	FOR_EACH(path, &paths) {
		AUTO_FREE char *name = name_in_rules(*path, &mounts, &policies.items[0]);

		look_at(name, &cache, found, members);
	}
	left_describe(members, found, &policies.layers);
	return json_object_update(answer, members);
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_LEFT, arguments, work);
}
