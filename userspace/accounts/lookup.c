#include "accounts/lookup.h"

#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <unistd.h>

#include "base/text.h"

#define MOST_GROUPS 65536
#define NO_GROUP ((gid_t)-1)

static bool get_id(const json_t *question, const char *key, uint32_t *ret)
{
	const json_t *id = json_object_get(question, key);

	*ret = (uint32_t)json_integer_value(id);
	return json_is_integer(id) && json_integer_value(id) == *ret;
}

static void add_record(json_t *results, json_t *record)
{
	if (json_object_set_new(record, "service", json_string(ACCOUNTS_SERVICE)) == 0)
		json_array_append_new(results, json_pack("{so}", "record", record));
}

static void find_user(const json_t *question, json_t *results)
{
	const char *name = json_get_text(question, "userName");
	const struct passwd *user = name ? getpwnam(name) : NULL;
	uid_t uid;
	const bool has_uid = get_id(question, "uid", &uid);

	if (!name && has_uid)
		user = getpwuid(uid);
	if (user && (!has_uid || user->pw_uid == uid))
		add_record(results,
			   json_pack("{ss sI sI ss ss ss}", "userName", user->pw_name, "uid",
				     (json_int_t)user->pw_uid, "gid", (json_int_t)user->pw_gid,
				     "realName", user->pw_gecos, "homeDirectory", user->pw_dir,
				     "shell", user->pw_shell));
}

static void find_group(const json_t *question, json_t *results)
{
	const char *name = json_get_text(question, "groupName");
	const struct group *group = name ? getgrnam(name) : NULL;
	gid_t gid;
	const bool has_gid = get_id(question, "gid", &gid);

	if (!name && has_gid)
		group = getgrgid(gid);
	if (group && (!has_gid || group->gr_gid == gid))
		add_record(results, json_pack("{ss sI}", "groupName", group->gr_name, "gid",
					      (json_int_t)group->gr_gid));
}

/* nss-systemd in the sandbox reads these files itself, and would list the group twice. */
static bool is_in_drop_in(const char *user, const char *group)
{
	static const char *const folders[] = { "/etc", "/run", "/run/host", "/usr/local/lib",
					       "/usr/lib" };

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		AUTO_FREE char *path =
			xasprintf("%s/userdb/%s:%s.membership", folders[i], user, group);

		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

static void add_membership(json_t *results, const char *user, const char *group)
{
	if (is_in_drop_in(user, group))
		return;
	json_array_append_new(results, json_pack("{ss ss}", "userName", user, "groupName", group));
}

static void find_members(const char *group_name, const char *only_user, json_t *results)
{
	const struct group *group = getgrnam(group_name);

	for (char *const *member = group ? group->gr_mem : NULL; member && *member; member++)
		if (!only_user || text_equal(*member, only_user))
			add_membership(results, *member, group_name);
}

static void find_groups_of(const char *user, json_t *results)
{
	AUTO_FREE gid_t *gids = xcalloc(MOST_GROUPS, sizeof(*gids));
	int count = MOST_GROUPS;

	if (getgrouplist(user, NO_GROUP, gids, &count) < 0)
		return;
	for (int i = 0; i < count; i++) {
		const struct group *group = gids[i] == NO_GROUP ? NULL : getgrgid(gids[i]);

		if (group)
			add_membership(results, user, group->gr_name);
	}
}

static void find_memberships(const json_t *question, json_t *results)
{
	const char *user = json_get_text(question, "userName");
	const char *group = json_get_text(question, "groupName");

	if (group)
		find_members(group, user, results);
	else if (user)
		find_groups_of(user, results);
}

static json_t *failure(const char *name)
{
	return json_pack("[{ss s{}}]", "error", name, "parameters");
}

json_t *accounts_answer(const json_t *call)
{
	const char *method =
		text_after(json_get_text(call, "method") ?: "", "io.systemd.UserDatabase.");
	const json_t *question = json_object_get(call, "parameters");
	json_auto_t *results = json_array();

	if (text_equal(method, "GetUserRecord"))
		find_user(question, results);
	else if (text_equal(method, "GetGroupRecord"))
		find_group(question, results);
	else if (text_equal(method, "GetMemberships"))
		find_memberships(question, results);
	else
		return failure("org.varlink.service.MethodNotFound");
	if (!json_array_size(results))
		return failure(NO_RECORD);

	const size_t count =
		json_is_true(json_object_get(call, "more")) ? json_array_size(results) : 1;
	json_t *replies = json_array();
	for (size_t i = 0; i < count; i++) {
		json_t *reply = json_pack("{sO}", "parameters", json_array_get(results, i));

		if (i + 1 < count)
			json_object_set_new(reply, "continues", json_true());
		json_array_append_new(replies, reply);
	}
	return replies;
}
