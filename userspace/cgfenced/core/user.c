#include "cgfenced/core/user.h"

#include <fcntl.h>

#include "base/file.h"

#define SUBORDINATE_UIDS "/etc/subuid"
#define FIRST_SUBORDINATE_UID 65536

uid_t quota_uid_of(uid_t uid)
{
	AUTO_BUFFER struct buffer ranges = { 0 };

	if (uid < FIRST_SUBORDINATE_UID ||
	    file_read(AT_FDCWD, SUBORDINATE_UIDS, 1 << 24, &ranges) < 0)
		return uid;
	for (char *rest = ranges.data, *line; (line = strsep(&rest, "\n"));) {
		char *field = strchr(line, ':');
		const unsigned long first = field ? strtoul(field + 1, &field, 10) : 0;

		if (field && *field == ':' && uid >= first &&
		    uid - first < strtoul(field + 1, NULL, 10))
			return (uid_t)first;
	}
	return uid;
}

static bool is_idle(const struct user *user)
{
	return !user->sandboxes && !user->gateway.pid && !timer_is_set(user->gateway.retry) &&
	       !user->explainer.pid && !timer_is_set(user->explainer.retry);
}

struct user *user_join(struct daemon *daemon, uid_t quota_uid)
{
	uint32_t index = 0;

	FOR_EACH_USER(user, daemon) {
		if (user->uid == quota_uid) {
			user->sandboxes++;
			return user;
		}
	}
	while (index < USER_COUNT && daemon->users[index] && !is_idle(daemon->users[index]))
		index++;
	if (index == USER_COUNT)
		return NULL;
	struct user *user = daemon->users[index] =
		daemon->users[index] ?: xcalloc(1, sizeof(*user));
	helper_stop(&user->gateway);
	helper_stop(&user->explainer);
	*user = (struct user){ daemon, quota_uid, index, .sandboxes = 1 };
	STAILQ_INIT(&user->pending);
	return user;
}
