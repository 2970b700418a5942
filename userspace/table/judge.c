#include "table/judge.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "policy/destination.h"
#include "policy/route.h"
#include "table/compile.h"
#include "table/grounds.h"
#include "table/lookup.h"
#include "util/text.h"

struct court {
	const struct policy *policy;
	struct mounts mounts;
	struct words table;
	struct route_cache routes;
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

static void court_done(struct court *court)
{
	mounts_done(&court->mounts);
	words_done(&court->table);
	route_cache_done(&court->routes);
}

static int court_open(struct court *court, struct error *error)
{
	const int result = mounts_read(&court->mounts, AT_FDCWD, "/proc/self/mountinfo");

	if (result < 0)
		return fail(error, result,
			    "cannot read /proc/self/mountinfo: %s. Is /proc mounted?",
			    strerror(-result));
	return table_compile(court->policy, &court->mounts, &court->table, error);
}

int judge_policy(const struct policy *policy, struct error *error)
{
	AUTO(court_done) struct court court = { .policy = policy };

	return court_open(&court, error)
		       ?: table_check_usable(&court.table, policy, &court.mounts, error);
}

static void pronounce(struct judgement *ret, int verdict, const char *target,
		      struct grounds grounds)
{
	const struct rule_source *source = grounds.source;

	judgement_done(ret);
	*ret = (struct judgement){
		.allowed = verdict == 0,
		.error = -verdict,
		.target = xstrdup(target),
		.rule = grounds_rule(&grounds),
		.origin = source ? xstrdup(source->origin) : NULL,
		.why = source && source->reason ? xasprintf("%s (%s)", grounds.why, source->reason)
						: xstrdup(grounds.why),
	};
}

/* What a ceiling has against it, if anything, or else the grounds that any policy would have. */
static struct grounds either(const struct court *court, struct grounds of_ceiling,
			     struct grounds plain)
{
	return court->policy->is_ceiling && of_ceiling.ceiling ? of_ceiling : plain;
}

static struct grounds grounds_for(const struct court *court, const struct strlist *names,
				  bool is_folder, unsigned int rights, unsigned int need)
{
	return either(court,
		      ceiling_path_grounds(court->policy, names, is_folder, rights & GRANTED_RIGHTS,
					   need),
		      path_grounds(court->policy, names, is_folder, rights, need));
}

static char *real_path(struct court *court, const char *path, bool on_name)
{
	const char *name = strrchr(path, '/') + 1;

	if (!on_name || !*name || text_equal(name, ".") || text_equal(name, ".."))
		return route_target(&court->routes, path);
	AUTO_FREE char *given = xstrndup(path, (size_t)(name - path));
	AUTO_FREE char *folder = route_target(&court->routes, given);
	return xasprintf("%s/%s", folder[1] ? folder : "", name);
}

static mode_t type_at(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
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

static struct cursor judge_path(struct court *court, const char *path, mode_t type,
				unsigned int need, struct judgement *ret)
{
	const struct lookup lookup = table_lookup_path(&court->table, &court->mounts, path);
	const struct mount *mount = mounts_find(&court->mounts, path);
	unsigned int rights = type == S_IFDIR ? lookup.cursor.as_folder : lookup.cursor.as_file;
	enum cause cause = add_standing_rights(mount, path, &lookup, need, &rights);
	AUTO_STRLIST struct strlist names = { 0 };

	if (lookup.doubt & rights_wanted(need))
		cause = lookup.cause;
	if (cause != CAUSE_RULES || !mount) {
		pronounce(ret, -EACCES, path, cause_grounds(cause));
		return lookup.cursor;
	}
	AUTO_FREE char *inner = mount_inner_path(mount, path);
	strlist_add(&names, path);
	mounts_names_of(&court->mounts, mount->device, inner, &names);
	pronounce(ret, rights_verdict(rights, need), path,
		  grounds_for(court, &names, type == S_IFDIR, rights, need));
	return lookup.cursor;
}

static unsigned int need_of(const struct court *court, const struct file_op *op, mode_t type)
{
	if (text_equal(op->name, "delete"))
		return need_for_removal(type);
	if (text_equal(op->name, "exec"))
		return op->need | table_header(&court->table)->exec_need;
	return op->on_name ? need_for_name(type) : op->need;
}

static void judge_file(struct court *court, const struct file_op *op, const char *target,
		       const char *second, struct judgement *ret)
{
	AUTO_FREE char *from = real_path(court, target, op->on_name);
	const mode_t type = type_at(from) ?: target[strlen(target) - 1] == '/' ? S_IFDIR : S_IFREG;
	const unsigned int need = need_of(court, op, type);
	const struct cursor before = judge_path(court, from, type, need, ret);

	if (!second || !ret->allowed)
		return;
	AUTO_FREE char *to = real_path(court, second, true);
	const unsigned int replacing = type_at(to) == S_IFLNK ? RIGHT_WAYPOINT : 0;
	const struct cursor after = judge_path(court, to, type, need | replacing, ret);
	if (ret->allowed && !keeps_rights(&before, &after, type))
		pronounce(ret, -EXDEV, from, cause_grounds(CAUSE_CHANGES_RIGHTS));
	free(ret->target);
	ret->target = TAKE(from);
}

static void judge_abstract(struct court *court, const char *target, struct judgement *ret)
{
	const unsigned int rights =
		table_allows_abstract(&court->table, target + 1) ? RIGHT_SOCKET : 0;
	AUTO_STRLIST struct strlist names = { 0 };

	strlist_add(&names, target);
	pronounce(ret, rights_verdict(rights, RIGHT_SOCKET), target,
		  grounds_for(court, &names, false, rights, RIGHT_SOCKET));
}

static int judge_endpoint(struct court *court, const char *target, struct judgement *ret,
			  struct error *error)
{
	const struct table table = table_open(&court->table);
	struct endpoint to;
	uint16_t port;
	const int result = endpoint_parse(target, (uint8_t *)to.address, &port, error);

	if (result < 0)
		return result;
	to.port = port;
	endpoint_resolve_unspecified(&to);
	AUTO_FREE char *text = endpoint_format((const uint8_t *)to.address, port);
	const uint32_t verdict = match_endpoint(&table, &to);
	struct grounds grounds = address_grounds(court->policy, &to);
	if (!verdict && endpoint_is_loopback(&to))
		grounds.why = "no rule allows it, unless the sandbox itself serves that port";
	pronounce(ret, verdict == PORT_ALLOW ? 0 : -EACCES, text,
		  either(court, ceiling_address_grounds(court->policy, &to, NULL), grounds));
	return 0;
}

static int judge_listen(struct court *court, const char *target, struct judgement *ret,
			struct error *error)
{
	const struct table table = table_open(&court->table);
	struct port_range ports;
	const int result = port_range_parse(target, &ports, error);

	if (result < 0)
		return result;
	if (ports.first != ports.last)
		return fail(error, -EINVAL, "\"%s\" is a range. Ask about one port", target);
	if (match_listen(&table, ports.first))
		pronounce(ret, 0, target,
			  (struct grounds){ .why = "network.listen names that port" });
	else
		pronounce(ret, -EACCES, target,
			  either(court, ceiling_listen_grounds(court->policy, ports.first),
				 (struct grounds){
					 .why = "network.listen does not name that port, so "
						"only this machine can reach it" }));
	return 0;
}

int judge(const struct policy *policy, const char *op, const char *target, const char *second,
	  struct judgement *ret, struct error *error)
{
	AUTO(court_done) struct court court = { .policy = policy };
	const struct file_op *file_op = NULL;
	const int result = court_open(&court, error);

	*ret = (struct judgement){ 0 };
	if (result < 0)
		return result;
	if (text_equal(op, "listen"))
		return judge_listen(&court, target, ret, error);
	for (size_t i = 0; i < COUNT_OF(file_ops); i++)
		if (text_equal(op, file_ops[i].name))
			file_op = &file_ops[i];
	if (!file_op)
		return fail(error, -EINVAL, "\"%s\" is not an operation that a policy decides", op);
	if (target[0] == '/' && (!second || second[0] == '/'))
		judge_file(&court, file_op, target, second, ret);
	else if (file_op->need != RIGHT_SOCKET)
		return fail(error, -EINVAL, "%s needs an absolute path", op);
	else if (target[0] == '@')
		judge_abstract(&court, target, ret);
	else
		return judge_endpoint(&court, target, ret, error);
	return 0;
}

void judgement_done(struct judgement *judgement)
{
	free(judgement->target);
	free(judgement->rule);
	free(judgement->origin);
	free(judgement->why);
	*judgement = (struct judgement){ 0 };
}
