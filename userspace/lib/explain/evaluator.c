#include "explain/evaluator.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "explain/reason.h"
#include "policy/resolve/resolution.h"
#include "rules/destination.h"
#include "table/compile.h"
#include "table/lookup.h"

struct evaluator {
	const struct policy *policy;
	struct mounts mounts;
	struct u32_array table;
	struct resolution_cache routes;
};

struct file_op {
	const char *name;
	unsigned int need;
	bool on_name; /* it acts on a symlink itself */
};

static const struct file_op file_ops[] = {
	{ "read", RIGHT_READ, false },      { "exec", RIGHT_READ, false },
	{ "write", RIGHT_WRITE, false },    { "attr", RIGHT_WRITE, false },
	{ "create", RIGHT_WRITE, true },    { "delete", RIGHT_WRITE, true },
	{ "rename", RIGHT_WRITE, true },    { "link", RIGHT_WRITE, true },
	{ "connect", RIGHT_SOCKET, false }, { "send", RIGHT_SOCKET, false },
};

static void evaluator_done(struct evaluator *evaluator)
{
	mounts_done(&evaluator->mounts);
	u32_array_done(&evaluator->table);
	resolution_cache_done(&evaluator->routes);
}

static int evaluator_open(struct evaluator *evaluator, struct error *error)
{
	const int result = mounts_read(&evaluator->mounts, AT_FDCWD, "/proc/self/mountinfo");

	if (result < 0)
		return fail(error, result,
			    "cannot read /proc/self/mountinfo: %s. Is /proc mounted?",
			    strerror(-result));
	return table_compile(evaluator->policy, &evaluator->mounts, &evaluator->table, error);
}

int judge_policy(const struct policy *policy, struct error *error)
{
	AUTO(evaluator_done) struct evaluator evaluator = { .policy = policy };

	return evaluator_open(&evaluator, error)
		       ?: table_check_usable(&evaluator.table, policy, &evaluator.mounts, error);
}

static void pronounce(struct decision *ret, int verdict, const char *target, struct reason reason)
{
	const struct rule_source *source = reason.source;

	decision_done(ret);
	*ret = (struct decision){
		.allowed = verdict == 0,
		.error = -verdict,
		.target = xstrdup(target),
		.rule = reason_rule(&reason),
		.origin = source ? xstrdup(source->origin) : NULL,
		.why = source && source->reason ? xasprintf("%s (%s)", reason.why, source->reason)
						: xstrdup(reason.why),
	};
}

/* What a ceiling has against it, if anything, or else the reason that any policy would have. */
static struct reason either(const struct evaluator *evaluator, struct reason of_ceiling,
			    struct reason plain)
{
	return evaluator->policy->is_ceiling && of_ceiling.ceiling ? of_ceiling : plain;
}

static struct reason reason_for(const struct evaluator *evaluator, const struct strlist *names,
				bool is_folder, unsigned int rights, unsigned int need)
{
	return either(evaluator,
		      ceiling_path_reason(evaluator->policy, names, is_folder,
					  rights & GRANTED_RIGHTS, need),
		      path_reason(evaluator->policy, names, is_folder, rights, need));
}

static char *real_path(struct evaluator *evaluator, const char *path, bool on_name)
{
	const char *name = strrchr(path, '/') + 1;

	if (!on_name || !*name || text_equal(name, ".") || text_equal(name, ".."))
		return resolution_target(&evaluator->routes, path);
	AUTO_FREE char *given = xstrndup(path, (size_t)(name - path));
	AUTO_FREE char *folder = resolution_target(&evaluator->routes, given);
	return xasprintf("%s/%s", folder[1] ? folder : "", name);
}

static mode_t type_at(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static bool has_other_names(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1;
}

/* What the kernel adds to the rules. Returns the cause if that alone refuses. */
static enum cause add_standing_rights(const struct mount *mount, const char *path,
				      const struct lookup *lookup, unsigned int need,
				      unsigned int *rights)
{
	AUTO_FREE char *entry = xstrndup(path, lookup->shared_entry);
	const char *type = mount ? mount->type : "";

	if ((lookup->shared_entry && !type_at(entry)) || path_beneath(path, "/proc/self"))
		*rights |= RIGHT_READ | RIGHT_WRITE;
	if (text_equal(type, "bpf") || (text_after(type, "cgroup") && (need & RIGHT_WRITE)))
		return CAUSE_KERNEL_FILES;
	return CAUSE_RULES;
}

static struct cursor judge_path(struct evaluator *evaluator, const char *path, mode_t type,
				unsigned int need, struct decision *ret)
{
	const struct lookup lookup = table_lookup_path(&evaluator->table, &evaluator->mounts, path);
	const struct mount *mount = mounts_find(&evaluator->mounts, path);
	unsigned int rights = type == S_IFDIR ? lookup.cursor.as_folder : lookup.cursor.as_file;
	enum cause cause = add_standing_rights(mount, path, &lookup, need, &rights);
	AUTO_STRLIST struct strlist names = { 0 };

	if (lookup.unknown & rights_wanted(need))
		cause = lookup.cause;
	if (cause != CAUSE_RULES || !mount) {
		pronounce(ret, -EACCES, path, cause_reason(cause));
		return lookup.cursor;
	}
	AUTO_FREE char *inner = mount_inner_path(mount, path);
	strlist_add(&names, path);
	mounts_names_of(&evaluator->mounts, mount->device, inner, &names);
	pronounce(ret, rights_verdict(rights, need), path,
		  reason_for(evaluator, &names, type == S_IFDIR, rights, need));
	return lookup.cursor;
}

static unsigned int need_of(const struct evaluator *evaluator, const struct file_op *op,
			    mode_t type)
{
	if (text_equal(op->name, "delete"))
		return need_for_removal(type);
	if (text_equal(op->name, "exec"))
		return op->need | table_header(&evaluator->table)->exec_need;
	return op->on_name ? need_for_name(type) : op->need;
}

static void judge_file(struct evaluator *evaluator, const struct file_op *op, const char *target,
		       const char *second, struct decision *ret)
{
	AUTO_FREE char *from = real_path(evaluator, target, op->on_name);
	const mode_t type = type_at(from) ?: target[strlen(target) - 1] == '/' ? S_IFDIR : S_IFREG;
	const bool is_linked = has_other_names(from);
	const unsigned int need =
		need_of(evaluator, op, type) |
		(is_linked && op->need == RIGHT_WRITE && !op->on_name ? RIGHT_LINKED : 0);
	const struct cursor before = judge_path(evaluator, from, type, need, ret);

	if (!second || !ret->allowed)
		return;
	AUTO_FREE char *to = real_path(evaluator, second, true);
	const unsigned int replacing = type_at(to) == S_IFLNK ? RIGHT_WAYPOINT : 0;
	const struct cursor after = judge_path(evaluator, to, type, need | replacing, ret);
	if (ret->allowed && !keeps_rights(&before, &after, type, is_linked))
		pronounce(ret, -EXDEV, from, cause_reason(CAUSE_CHANGES_RIGHTS));
	free(ret->target);
	ret->target = TAKE(from);
}

static void judge_abstract(struct evaluator *evaluator, const char *target, struct decision *ret)
{
	const unsigned int rights =
		table_allows_abstract(&evaluator->table, target + 1) ? RIGHT_SOCKET : 0;
	AUTO_STRLIST struct strlist names = { 0 };

	strlist_add(&names, target);
	pronounce(ret, rights_verdict(rights, RIGHT_SOCKET), target,
		  reason_for(evaluator, &names, false, rights, RIGHT_SOCKET));
}

static int judge_endpoint(struct evaluator *evaluator, const char *target, struct decision *ret,
			  struct error *error)
{
	const struct table table = table_open(&evaluator->table);
	struct endpoint to;
	uint16_t port;
	const int result = endpoint_parse(target, (uint8_t *)to.address, &port, error);

	if (result < 0)
		return result;
	to.port = port;
	endpoint_resolve_unspecified(&to);
	AUTO_FREE char *text = endpoint_format((const uint8_t *)to.address, port);
	const uint32_t verdict = match_endpoint(&table, &to);
	struct reason reason = address_reason(evaluator->policy, &to);
	if (!verdict && endpoint_is_loopback(&to))
		reason.why = "no rule allows it, unless the sandbox itself serves that port";
	pronounce(ret, verdict == PORT_ALLOW ? 0 : -EACCES, text,
		  either(evaluator, ceiling_address_reason(evaluator->policy, &to, NULL), reason));
	return 0;
}

static int judge_listen(struct evaluator *evaluator, const char *target, struct decision *ret,
			struct error *error)
{
	const struct table table = table_open(&evaluator->table);
	struct port_range ports;
	const int result = port_range_parse(target, &ports, error);

	if (result < 0)
		return result;
	if (ports.first != ports.last)
		return fail(error, -EINVAL, "\"%s\" is a range. Ask about one port", target);
	if (match_listen(&table, ports.first))
		pronounce(ret, 0, target,
			  (struct reason){ .why = "network.listen names that port" });
	else
		pronounce(
			ret, -EACCES, target,
			either(evaluator, ceiling_listen_reason(evaluator->policy, ports.first),
			       (struct reason){ .why = "network.listen does not name that port, so "
						       "only this machine can reach it" }));
	return 0;
}

int judge(const struct policy *policy, const char *op, const char *target, const char *second,
	  struct decision *ret, struct error *error)
{
	AUTO(evaluator_done) struct evaluator evaluator = { .policy = policy };
	const struct file_op *file_op = NULL;
	const int result = evaluator_open(&evaluator, error);

	*ret = (struct decision){ 0 };
	if (result < 0)
		return result;
	if (text_equal(op, "listen"))
		return judge_listen(&evaluator, target, ret, error);
	for (size_t i = 0; i < COUNT_OF(file_ops); i++)
		if (text_equal(op, file_ops[i].name))
			file_op = &file_ops[i];
	if (!file_op)
		return fail(error, -EINVAL, "\"%s\" is not an operation that a policy decides", op);
	if (target[0] == '/' && (!second || second[0] == '/'))
		judge_file(&evaluator, file_op, target, second, ret);
	else if (file_op->need != RIGHT_SOCKET)
		return fail(error, -EINVAL, "%s needs an absolute path", op);
	else if (target[0] == '@')
		judge_abstract(&evaluator, target, ret);
	else
		return judge_endpoint(&evaluator, target, ret, error);
	return 0;
}

void decision_done(struct decision *decision)
{
	free(decision->target);
	free(decision->rule);
	free(decision->origin);
	free(decision->why);
	*decision = (struct decision){ 0 };
}
