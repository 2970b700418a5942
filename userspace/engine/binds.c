#include "engine/binds.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/spec.h"
#include "rules/find_rule.h"

/* A sandbox may be replacing a folder on the way by a link. */
static int open_real(const char *path)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
}

/* Makes what is missing of `path`, where the sandbox could have done so itself. */
static void make_missing(struct rule_stack rules, const char *path, bool is_folder)
{
	const char *slash = strrchr(path, '/');

	if (!slash || slash == path || access(path, F_OK) == 0 || errno != ENOENT)
		return;
	AUTO_FREE char *parent = xstrndup(path, (size_t)(slash - path));
	make_missing(rules, parent, true);
	AUTO_FREE char *real = realpath(parent, NULL);
	AUTO_FREE char *place = xasprintf("%s%s", real ?: "", slash);
	AUTO_CLOSE int folder = real ? open_real(real) : -1;

	if (folder < 0 || !rules_let_write(rules, place, is_folder) ||
	    find_path_rule(rules.policy, RULE_PROTECT_UNLESS_MADE, place, is_folder))
		return;
	if (is_folder)
		mkdirat(folder, slash + 1, 0777);
	else
		mknodat(folder, slash + 1, S_IFREG | 0666, 0);
}

/* Why not, or NULL. */
static const char *objection_to(struct rule_stack rules, const char *path, struct stat *ret_status)
{
	AUTO_CLOSE int file = open_real(path);
	AUTO_FREE char *entry = xasprintf("%s/any name", path);
	struct statfs filesystem;

	if (file < 0 || fstat(file, ret_status) < 0 || fstatfs(file, &filesystem) < 0)
		return "it cannot be opened";
	const mode_t mode = ret_status->st_mode;
	if (!rules_let_read(rules, path, S_ISDIR(mode)) ||
	    (S_ISDIR(mode) && !rules_let_read(rules, entry, true)))
		return "the policy does not let the sandbox read it";
	if (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC ||
	    filesystem.f_type == CGROUP2_SUPER_MAGIC ||
	    !(S_ISDIR(mode) || S_ISREG(mode) || S_ISSOCK(mode)))
		return "it is the kernel's, or a device";
	if (ret_status->st_uid != getuid() && !(S_ISREG(mode) && (mode & S_IROTH)) &&
	    !(S_ISDIR(mode) && path_beneath(path, rules.policy->workspace)))
		return "it is not yours, and a container's root would get past the modes in it";
	return NULL;
}

/* Tools in a container expect the engine there. They get the filter. */
static bool is_engines_socket(const struct filter *filter, const char *path)
{
	return text_equal(path, "/var/run/docker.sock") || text_equal(path, "/run/docker.sock") ||
	       text_equal(path, filter->engine_socket);
}

static int settle(struct session *session, json_t *mount)
{
	const struct rule_stack rules = session_rules(session);
	const char *given = json_get_text(mount, "Source");
	const char *source =
		is_engines_socket(session->filter, given) ? session->filter->own_socket : given;
	struct stat status = { 0 };

	if (json_object_get(mount, MAKES_SOURCE))
		make_missing(rules, source, true);
	AUTO_FREE char *real = realpath(source, NULL);
	/* A hidden file must look like a missing one. */
	const char *objection = !real || find_path_rule(rules.policy, RULE_HIDE, real, true)
					? "it does not exist"
				: strpbrk(real, ",:\"\n") ? "its path has a comma or a colon"
							  : objection_to(rules, real, &status);
	json_t *text = objection ? NULL : json_string(real);

	if (!text)
		return fail(&session->error, REFUSED, "mounting %.500s in a container, because %s",
			    given, objection ?: "its path is not UTF-8");
	json_object_set_new(mount, "Source", text);
	if (!rules_let_write(rules, real, S_ISDIR(status.st_mode)))
		json_object_set_new(mount, "ReadOnly", json_true());
	return 0;
}

static bool is_bind(const json_t *mount)
{
	return text_equal(json_get_text(mount, "Type"), "bind");
}

/* The kernel lets no runtime do that, since it knows no policy yet. */
static void make_mount_point(struct rule_stack rules, const json_t *mounts, const char *target,
			     bool is_folder)
{
	const json_t *mount;
	size_t i;

	json_array_foreach(mounts, i, mount) {
		AUTO_FREE char *top = xstrdup(json_get_text(mount, "Target"));

		for (size_t length = strlen(top); length > 1 && top[length - 1] == '/';)
			top[--length] = '\0';
		const char *rest = is_bind(mount) ? path_beneath(target, top) : NULL;
		AUTO_FREE char *path =
			xasprintf("%s%s", json_get_text(mount, "Source") ?: "", rest ?: "");

		if (rest)
			make_missing(rules, path, is_folder);
	}
}

int binds_settle(struct session *session, json_t *mounts, const struct strlist *other_targets)
{
	const struct rule_stack rules = session_rules(session);
	json_t *mount;
	size_t i;

	json_array_foreach(mounts, i, mount) {
		const int result = is_bind(mount) ? settle(session, mount) : 0;

		if (result < 0)
			return result;
		json_object_del(mount, MAKES_SOURCE);
	}
	json_array_foreach(mounts, i, mount) {
		struct stat status;

		make_mount_point(rules, mounts, json_get_text(mount, "Target"),
				 !is_bind(mount) ||
					 stat(json_get_text(mount, "Source"), &status) < 0 ||
					 S_ISDIR(status.st_mode));
	}
	FOR_EACH(target, other_targets)
		make_mount_point(rules, mounts, *target, true);
	return 0;
}
