#include "git-run/forecast.h"

#include <fcntl.h>

#include "base/paths.h"
#include "base/text.h"
#include "checked/protocol.h"
#include "control/client.h"
#include "git-run/broker_link.h"

#define SHOW_TIMEOUT_MS 60000

static bool find_birth(const char *path, struct statx_timestamp *ret)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) < 0 ||
	    !(status.stx_mask & STATX_BTIME))
		return false;
	*ret = status.stx_btime;
	return true;
}

static int ask_daemon(json_t **ret, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request("show");

	return client_send(&client, INSIDE_SOCKET, request, -1, SHOW_TIMEOUT_MS, error)
		       ?: client_read_reply(&client, SHOW_TIMEOUT_MS, ret, error);
}

int forecast_load(struct forecast *forecast, struct error *error)
{
	struct sandbox_rules *rules = &forecast->rules;
	json_auto_t *shown = NULL;
	int result = ask_daemon(&shown, error);

	if (result < 0 && !(shown = broker_starting_rules()))
		return result;
	result = shown_rules_read(shown, &rules->policy, &rules->ceilings, error);
	if (result < 0)
		return result;
	if (rules->policy.tmp)
		find_birth(rules->policy.tmp, &forecast->started);
	return sandbox_rules_compile(rules, &rules->policy, error);
}

/* The kernel has marks for this, which cannot be read from here. In doubt it is left to them. */
static bool seems_own(const struct forecast *forecast, const char *path)
{
	const struct statx_timestamp *started = &forecast->started;
	struct statx_timestamp born;

	return !find_birth(path, &born) || born.tv_sec > started->tv_sec ||
	       (born.tv_sec == started->tv_sec && born.tv_nsec >= started->tv_nsec);
}

static struct lookup look_up(const struct forecast *forecast, const char *path)
{
	return table_lookup_path(&forecast->rules.table, &forecast->rules.mounts, path);
}

/* The folder that decides a rule with `unless_made`. */
static bool holder_seems_own(const struct forecast *forecast, const char *path)
{
	AUTO_FREE char *folder = xstrdup(path);

	for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
		*slash = '\0';
		if (!(look_up(forecast, folder).cursor.as_folder & RIGHT_UNLESS_MADE))
			return seems_own(forecast, folder);
	}
	return false;
}

bool is_in_folder(const char *path, const char *folder)
{
	const char *name = folder ? text_after(path, folder) : NULL;

	return name && name + 1 == basename(path);
}

/* A checkout fills one folder after another. */
static struct lookup look_up_entry(struct forecast *forecast, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct lookup lookup;

	if (!is_in_folder(path, forecast->folder)) {
		free(forecast->folder);
		forecast->folder = xstrndup(path, (size_t)(slash - path));
		forecast->in_folder = look_up(forecast, *forecast->folder ? forecast->folder : "/");
	}
	if (table_lookup_entry(&forecast->rules.table, &forecast->in_folder, slash + 1, &lookup))
		return lookup;
	return look_up(forecast, path);
}

bool forecast_refuses(struct forecast *forecast, const char *path, mode_t type, bool is_removal)
{
	const struct lookup lookup = look_up_entry(forecast, path);
	const unsigned int need = is_removal ? need_for_removal(type) : need_for_name(type);
	unsigned int rights = type == S_IFDIR ? lookup.cursor.as_folder : lookup.cursor.as_file;

	if (rights_verdict(rights, need) == 0 || (lookup.unknown & rights_wanted(need)))
		return false;
	AUTO_FREE char *shared = xstrndup(path, lookup.shared_entry);
	if (lookup.shared_entry && seems_own(forecast, shared))
		rights |= RIGHT_WRITE;
	if ((rights & RIGHT_UNLESS_MADE) && holder_seems_own(forecast, path))
		rights &= ~(unsigned int)RIGHT_UNLESS_MADE;
	return rights_verdict(rights, need) < 0;
}

char *forecast_broker_socket(const struct forecast *forecast)
{
	AUTO_FREE char *path = xasprintf("%s" BROKER_SOCKET, forecast->rules.policy.tmp ?: "");

	return rights_verdict(look_up(forecast, path).cursor.as_file, RIGHT_SOCKET) == 0
		       ? TAKE(path)
		       : NULL;
}

void forecast_done(struct forecast *forecast)
{
	sandbox_rules_done(&forecast->rules);
	free(TAKE(forecast->folder));
}
