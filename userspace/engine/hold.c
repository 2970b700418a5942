#include "engine/hold.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "control/client.h"
#include "engine/own_rules.h"
#include "rules/json.h"

#define LONGEST_LIST (64 << 10)
#define NO_SANDBOX "-"
#define PARENTS_NAME_BYTES 24
#define OWN_NAME_BYTES 30

/* A rootless engine's are beneath the user's manager. Podman builds without systemd's help. */
static void find_cgroups(const char *parent, glob_t *ret)
{
	AUTO_FREE char *pattern = xasprintf("/sys/fs/cgroup{," USER_MANAGER "}/%s{,.slice}/*/",
					    getuid(), getuid(), parent);

	glob(pattern, GLOB_BRACE | GLOB_ONLYDIR, NULL, ret);
}

/* Its only process, if that is stopped. Under systemd, crun makes one more cgroup for it. */
static pid_t stopped_process(int cgroup)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char *rest = NULL;

	file_read(cgroup, "cgroup.procs", LONGEST_LIST, &text);
	file_read(cgroup, "container/cgroup.procs", LONGEST_LIST, &text);
	const pid_t pid = (pid_t)strtol(buffer_text(&text), &rest, 10);
	AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);

	if (pid <= 0 || !text_equal(rest, "\n"))
		return 0;
	buffer_done(&text);
	file_read(AT_FDCWD, path, LONGEST_LIST, &text);
	return text_after(strrchr(buffer_text(&text), ')') ?: "", ") T") ? pid : 0;
}

/* The daemon kills a container that it cannot make a sandbox of. */
static int ask_to_contain(struct session *session, pid_t pid, const char *name,
			  const char *container, const struct policy *policy, struct error *error)
{
	AUTO_CLOSE int process = pidfd_open(pid, 0);
	json_t *request = client_request("contain");
	json_t *spec = json_incref(json_object_get(session->shown, "request")) ?: json_object();

	json_object_update_new(request,
			       json_pack("{ss ss* ss* so so}", "target",
					 name ? session->filter->sandbox : NO_SANDBOX, "name", name,
					 "purpose", container, "request", spec, "policy",
					 name ? policy_to_json(policy) : json_object()));
	return daemon_ask(request, process, NULL, error);
}

static void kill_held(struct session *session, pid_t pid)
{
	struct error expected;

	ask_to_contain(session, pid, NULL, NULL, NULL, &expected);
}

static int add_mounts(const struct session *session, struct hold *hold, pid_t pid,
		      struct policy *policy)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mountinfo", pid);
	AUTO_MOUNTS struct mounts host = { 0 };
	AUTO_MOUNTS struct mounts inside = { 0 };

	if (mounts_read(&host, AT_FDCWD, "/proc/self/mountinfo") < 0 ||
	    mounts_read(&inside, AT_FDCWD, path) < 0 || !inside.count)
		return fail(&hold->error, REFUSED,
			    "starting a container, because its mounts cannot be read");
	own_rules_add_path(policy, RULE_READ, session->filter->folder);
	return own_rules_add_mounts(policy, &host, &inside, &hold->binds, &hold->error);
}

static int admit(struct session *session, struct hold *hold, pid_t pid)
{
	const char *parent = json_get_text(json_object_get(session->shown, "sandbox"), "name");
	/* Steps and long names are told apart by a number. */
	AUTO_FREE char *name =
		hold->id && strlen(hold->name) <= OWN_NAME_BYTES
			? xasprintf("%.*s.%s", PARENTS_NAME_BYTES, parent, hold->name)
			: xasprintf("%.*s.%.*s-%d", PARENTS_NAME_BYTES, parent, OWN_NAME_BYTES,
				    hold->name, pid);
	AUTO_POLICY struct policy policy = { 0 };

	policy_copy(&hold->policy, &policy);
	const int result = add_mounts(session, hold, pid, &policy);
	if (result < 0) {
		kill_held(session, pid);
		return result;
	}
	if (ask_to_contain(session, pid, name, hold->name, &policy, &hold->error) < 0)
		return fail(&hold->error, REFUSED,
			    "starting a container, because it cannot be confined: %s",
			    hold->error.text);
	return 0;
}

void hold_look(struct session *session, struct hold *hold)
{
	AUTO_FREE char *parent = filter_cgroup(session->filter, hold->for_builds);
	AUTO(globfree) glob_t found = { 0 };

	find_cgroups(parent, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (hold->id && !strstr(found.gl_pathv[i], hold->id))
			continue;
		AUTO_CLOSE int cgroup = open(found.gl_pathv[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat status = { 0 };
		const pid_t pid =
			cgroup >= 0 && fstat(cgroup, &status) == 0 ? stopped_process(cgroup) : 0;
		AUTO_FREE char *inode = xasprintf("%llu", (unsigned long long)status.st_ino);

		if (!pid || strlist_has(&hold->seen, inode))
			continue;
		strlist_add(&hold->seen, inode);
		if (hold->name)
			hold->result = admit(session, hold, pid) ?: hold->result;
		else
			kill_held(session, pid);
	}
}

/* The daemon leaves alone one that is a sandbox already. */
void holds_expire(struct session *session, int seconds)
{
	AUTO_FREE char *parent = filter_cgroup(session->filter, false);
	AUTO_FREE char *both = xasprintf("%s*", parent);
	AUTO(globfree) glob_t found = { 0 };

	find_cgroups(both, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_CLOSE int cgroup = open(found.gl_pathv[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat status;

		if (cgroup < 0 || fstat(cgroup, &status) < 0 ||
		    time(NULL) - status.st_ctime < seconds)
			continue;
		const pid_t pid = stopped_process(cgroup);
		if (pid)
			kill_held(session, pid);
	}
}

void hold_done(struct hold *hold)
{
	policy_done(&hold->policy);
	strlist_done(&hold->binds);
	strlist_done(&hold->seen);
}
