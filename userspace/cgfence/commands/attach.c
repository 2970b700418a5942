#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cgfence/client/ask.h"
#include "cgfence/client/prepare.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/container_files.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/output.h"
#include "rules/hosts.h"
#include "rules/json.h"

static int open_cgroup(const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	if (fd < 0 || fstatfs(fd, &filesystem) < 0)
		return fail_errno(error, "cannot open the cgroup %s", path);
	if (filesystem.f_type != CGROUP2_SUPER_MAGIC)
		return fail(error, -EINVAL,
			    "%s is not a cgroup v2 folder. Name one such as /sys/fs/cgroup/agents.",
			    path);
	return TAKE_FD(fd);
}

static int request_for_owner(const struct arguments *arguments, struct policy_spec *ret,
			     struct error *error)
{
	const char *name = option_value(arguments, OPTION_USER) ?: "0";
	unsigned long uid = 0;
	const struct passwd *user = number_from_text(name, UINT32_MAX - 1, &uid)
					    ? getpwuid((uid_t)uid)
					    : getpwnam(name);

	if (!user || *user->pw_dir != '/')
		return fail(error, -EINVAL, "there is no user `%s` with a home folder", name);
	return spec_from_arguments(arguments, user->pw_uid, user->pw_dir, ret, error)
		       ?: spec_check_workspace(arguments, ret, error);
}

static int send_attach(const json_t *prepared, uid_t owner, const char *name, int cgroup,
		       json_t **ret, struct error *error)
{
	AUTO_CLIENT struct client client = CLIENT_INIT;
	json_auto_t *request = client_request("attach");

	json_object_set(request, "policy", json_object_get(prepared, "policy"));
	json_object_set(request, "request", json_object_get(prepared, "request"));
	json_object_set_new(request, "owner", json_integer(owner));
	if (name)
		json_object_set_new(request, "name", json_from_bytes(name));
	return ask_with(&client, request, cgroup, ASK_TIMEOUT_MS, ret, error);
}

static bool limits_requests(const json_t *json)
{
	AUTO_POLICY struct policy policy = { 0 };
	struct error unused;

	policy_from_json(json, &policy, &unused);
	FOR_EACH(rule, &policy.hosts)
		if (host_rule_limits_requests(rule))
			return true;
	return false;
}

static void report(const struct arguments *arguments, const json_t *prepared, const json_t *sandbox,
		   bool is_container)
{
	AUTO_STRLIST struct strlist notes = { 0 };
	AUTO_FREE char *name = member_bytes(sandbox, "name");

	json_to_strlist(json_object_get(prepared, "notes"), &notes);
	strlist_add(&notes, "attach cannot apply `env`, `secrets`, `args` or TMPDIR, and what is "
			    "open already stays open");
	if (limits_requests(json_object_get(prepared, "policy")))
		strlist_add(&notes, "nor can it have programs trust the gateway, so HTTPS fails to "
				    "hosts whose rule has `methods`, `paths` or `push`");
	if (is_container)
		strlist_add(&notes, "this is a container, so it also keeps the files of its image");
	remark_notes(&notes);
	if (option_given(arguments, OPTION_JSON))
		print_json(sandbox);
	else
		print_line("%s is now the sandbox %s.", arguments->words[0], name);
}

static int prepare(const struct policy_spec *request, json_t **prepared, struct error *error)
{
	json_auto_t *wire = policy_spec_to_json(request);

	json_decref(TAKE(*prepared));
	return prepare_policy(wire, geteuid(), request->uid, prepared, error);
}

static int attach(const struct arguments *arguments)
{
	AUTO_POLICY struct policy resolved = { 0 };
	AUTO_POLICY_SPEC struct policy_spec request = { 0 };
	json_auto_t *prepared = NULL;
	json_auto_t *reply = NULL;
	struct error error;
	AUTO_CLOSE int cgroup = open_cgroup(arguments->words[0], &error);

	if (cgroup < 0 || request_for_owner(arguments, &request, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s", error.text);
	if (prepare(&request, &prepared, &error) < 0)
		return complain(EXIT_NO, "%s", error.text);
	policy_from_json(json_object_get(prepared, "policy"), &resolved, &error);
	const bool is_container = spec_add_container_files(&request, &resolved, cgroup);
	if (is_container && prepare(&request, &prepared, &error) < 0)
		return complain(EXIT_NO, "%s", error.text);
	const int result = send_attach(prepared, request.uid, option_value(arguments, OPTION_NAME),
				       cgroup, &reply, &error);
	if (result < 0)
		return ask_failed(result, &error);
	report(arguments, prepared, json_object_get(reply, "sandbox"), is_container);
	return EXIT_YES;
}

const struct cli_command cli_attach = {
	.name = "attach",
	.usage = "CGROUP_DIR",
	.summary = "make a sandbox of a cgroup that exists",
	.details =
		"Confines every process in the cgroup and beneath it, now and later, until\n"
		"`cgfence detach`. They have started already, so a policy's `env`, `secrets` and\n"
		"`args` and the private TMPDIR cannot be applied, and what they have open stays\n"
		"open. Root only.\n",
	.examples = "  cgfence attach /sys/fs/cgroup/agents --user dev --workspace /srv/app\n",
	.options = TAKES_POLICY_OPTIONS | TAKES(NAME) | TAKES(USER) | TAKES(JSON),
	.least_words = 1,
	.most_words = 1,
	.root_only = true,
	.act = attach,
};
