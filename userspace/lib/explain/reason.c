#include "explain/reason.h"

#include "decide/hosts.h"
#include "rules/find_rule.h"
#include "table/lookup.h"

static const char *const cause_clauses[] = {
	[CAUSE_RULES] = "no rule allows it",
	[CAUSE_CHANGES_RIGHTS] = "other rules would hold for it there",
	[CAUSE_OUTSIDERS_SERVICE] = "that service runs outside the sandbox",
	[CAUSE_NOT_LISTENING] = "network.listen does not name that port",
	[CAUSE_UNKNOWN_FILESYSTEM] = "it is on a filesystem that is not mounted on the host",
	[CAUSE_OPAQUE_NAMES] =
		"names there fold case or prove nothing, so the rules cannot be applied",
	[CAUSE_TOO_DEEP] = "it lies too deep to be judged",
	[CAUSE_UNSTABLE] = "it kept moving while it was being judged",
	[CAUSE_EXPIRED] = "the sandbox's time is up",
	[CAUSE_QUIC] = "a site allowed by name is reached over TCP only, not QUIC",
	[CAUSE_UNCONFINED] = "on this machine it may start only in a sandbox",
	[CAUSE_KERNEL_FILES] = "cgroups and BPF objects keep the sandbox whole",
	[CAUSE_CONTROL_SOCKET] = "nothing inside a sandbox may control it",
	[CAUSE_OUTSIDERS_PROCESS] = "that process is outside the sandbox",
	[CAUSE_OUTSIDERS_IPC] = "it was made outside the sandbox",
	[CAUSE_OUTSIDERS_KEY] = "it was made outside the sandbox",
	[CAUSE_OUTSIDERS_PORT] = "a service outside the sandbox holds that port",
	[CAUSE_OWNS_TOO_MUCH] = "the sandbox owns too many shared files, terminals and IPC objects",
	[CAUSE_USER_OWNS_TOO_MUCH] =
		"this user's sandboxes own too many shared files, terminals and IPC objects",
	[CAUSE_MACHINE_OWNS_TOO_MUCH] =
		"this machine's sandboxes own too many shared files, terminals and IPC objects",
	[CAUSE_SOCKET_KIND] = "only TCP, UDP and unix sockets can be held to the policy",
	[CAUSE_SOCKET_OPTION] = "it would send packets to addresses that the policy never saw",
	[CAUSE_ROUTING_HEADER] = "the packet would not have gone where it was addressed",
	[CAUSE_FILESYSTEM_KIND] = "such a filesystem could show any file under another name",
	[CAUSE_DEVICE_NODE] = "a device node would be another name for a device",
	[CAUSE_SUBVOLUME] = "a snapshot could show any file under another name",
	[CAUSE_TERMINAL_INPUT] = "the user's shell would run what is typed",
	[CAUSE_ASYNC_SIGNAL] = "they could reach a process outside the sandbox",
	[CAUSE_SERVICE_MANAGER] = "systemd could be asked there to move a process out",
	[CAUSE_LEAVES_CGROUP] = "a confined process stays in its cgroup",
	[CAUSE_GAINS_PRIVILEGE] = "it is setuid, setgid or has file capabilities",
	[CAUSE_CAPABILITY] = "it gives power over the whole machine",
	[CAUSE_BPF] = "it could loosen the sandbox",
	[CAUSE_PERF] = "it could watch processes outside the sandbox",
	[CAUSE_KEY_UPCALL] = "a helper outside the sandbox would act on it",
	[CAUSE_DELEGATION] = "processes outside the sandbox would have to wait for it",
	[CAUSE_OUTSIDERS_NAMESPACE] = "it may have been made outside the sandbox",
	[CAUSE_SET_ID] = "a container must not leave a setuid or setgid file on the host",
	[CAUSE_FOREIGN_DESCRIPTOR] = "it would lead past the container's own mounts or network",
	[CAUSE_BORROWED_CREDENTIALS] = "they may not be the sandbox's own",
};

struct reason cause_reason(enum cause cause)
{
	const char *why = cause < COUNT_OF(cause_clauses) ? cause_clauses[cause] : NULL;

	return (struct reason){ .why = why ?: "the sandbox does not allow it" };
}

static struct reason from_rule(const struct path_rule *rule, const char *why)
{
	if (!rule)
		return (struct reason){ .why = why };
	return (struct reason){ rule_kind_name(rule->kind), &rule->source, why,
				.rule_kind = rule->kind };
}

static const struct path_rule *find_rule(const struct policy *policy, enum rule_kind kind,
					 const struct strlist *names, bool is_folder)
{
	const struct path_rule *rule = NULL;

	FOR_EACH(name, names)
		rule = rule ?: find_path_rule(policy, kind, *name, is_folder);
	return rule;
}

static struct reason waypoint_reason(const struct policy *policy, const struct strlist *names)
{
	const struct path_rule *rule = NULL;

	FOR_EACH(name, names)
		rule = rule ?: find_waypoint_rule(policy, *name);
	return from_rule(rule, "a symlink there would redirect a path that the policy restricts");
}

struct reason path_reason(const struct policy *policy, const struct strlist *names, bool is_folder,
			  unsigned int rights, unsigned int need)
{
	if (rights & RIGHT_HIDE)
		return from_rule(find_rule(policy, RULE_HIDE, names, is_folder),
				 "the policy hides it");
	if (rights & RIGHT_DENY)
		return from_rule(find_rule(policy, RULE_DENY, names, is_folder),
				 "the policy denies it");
	if ((need & RIGHT_WRITE) && (rights & RIGHT_PROTECT))
		return from_rule(find_rule(policy, RULE_PROTECT, names, is_folder),
				 "the policy protects it");
	if (rights & rights_against(need) & RIGHT_UNLESS_MADE)
		return from_rule(
			find_rule(policy, RULE_PROTECT_UNLESS_MADE, names, is_folder),
			"the policy protects it in a folder that this sandbox did not make");
	if (rights & need & RIGHT_NO_SPECIAL)
		return from_rule(find_rule(policy, RULE_PROTECT_SPECIAL, names, is_folder),
				 "the policy allows only regular files and folders there");
	if ((rights & need & RIGHT_LINKED) && (rights & RIGHT_WRITE))
		return from_rule(find_rule(policy, RULE_PROTECT_LINKED, names, is_folder),
				 "it is a hard link, so another file would change with it");
	if ((rights & RIGHT_SHARED) && need == RIGHT_READ)
		return from_rule(NULL, "shared folders may be listed");
	if (need & ~rights & (RIGHT_READ | RIGHT_WRITE | RIGHT_SOCKET))
		return cause_reason(CAUSE_RULES);
	if (need & rights & RIGHT_NO_EXEC)
		return from_rule(find_rule(policy, RULE_EXEC_DENY, names, is_folder),
				 "exec.deny lists it");
	if (need & ~rights & RIGHT_EXEC)
		return from_rule(NULL, "exec.allow does not list it");
	if (need & rights & RIGHT_WAYPOINT)
		return waypoint_reason(policy, names);

	const struct path_rule *grant =
		find_rule(policy, need & RIGHT_SOCKET ? RULE_SOCKET : RULE_WRITE, names, is_folder);
	if (need & RIGHT_READ)
		grant = find_rule(policy, RULE_READ, names, is_folder) ?: grant;
	return from_rule(grant,
			 grant ? "the policy allows it" : "a sandbox may use what it makes itself");
}

struct reason address_reason(const struct policy *policy, const struct endpoint *to)
{
	const struct address_rule *rule =
		find_address_rule(policy, (const uint8_t *)to->address, (uint16_t)to->port);

	if (!rule)
		return cause_reason(CAUSE_RULES);
	return (struct reason){ rule->deny ? "deny" : "allow", &rule->source,
				.why = rule->deny ? "the policy denies it"
						  : "the policy allows it" };
}

struct reason address_denial_reason(const struct policy *policy, const struct endpoint *to)
{
	const struct address_rule *rule =
		find_address_rule(policy, (const uint8_t *)to->address, (uint16_t)to->port);

	return rule && rule->deny ? address_reason(policy, to) : cause_reason(CAUSE_RULES);
}

static struct reason unlisted_in(const struct policy *ceiling, const char *list)
{
	return (struct reason){ list, NULL, "no rule of the ceiling allows it",
				.ceiling = ceiling };
}

static struct reason ceiling_restriction(const struct policy *ceiling, const struct strlist *names,
					 bool is_folder, unsigned int need)
{
	const struct {
		enum rule_kind kind;
		bool counts;
		const char *why;
	} kinds[] = {
		{ RULE_HIDE, true, "the ceiling hides it" },
		{ RULE_DENY, need, "the ceiling denies it" },
		{ RULE_PROTECT, need & RIGHT_WRITE, "the ceiling protects it" },
		{ RULE_PROTECT_UNLESS_MADE, rights_against(need) & RIGHT_UNLESS_MADE,
		  "the ceiling protects it in a folder that this sandbox did not make" },
		{ RULE_PROTECT_SPECIAL, need & RIGHT_NO_SPECIAL,
		  "the ceiling allows only regular files and folders there" },
		{ RULE_PROTECT_LINKED, need & RIGHT_LINKED,
		  "the ceiling keeps hard links there from changing" },
		{ RULE_EXEC_DENY, need & RIGHT_NO_EXEC, "the ceiling's exec.deny lists it" },
	};
	struct reason reason = { 0 };

	for (size_t i = 0; !reason.source && i < COUNT_OF(kinds); i++)
		if (kinds[i].counts)
			reason = from_rule(find_rule(ceiling, kinds[i].kind, names, is_folder),
					   kinds[i].why);
	if (!reason.source && (need & RIGHT_WAYPOINT)) {
		reason = waypoint_reason(ceiling, names);
		reason.why = "a symlink there would redirect a path that the ceiling restricts";
	}
	reason.ceiling = reason.source ? ceiling : NULL;
	return reason;
}

struct reason ceiling_path_reason(const struct policy *ceiling, const struct strlist *names,
				  bool is_folder, unsigned int held, unsigned int need)
{
	const struct reason restriction = ceiling_restriction(ceiling, names, is_folder, need);
	const unsigned int unlisted = ceiling->unlisted;

	if (restriction.ceiling)
		return restriction;
	need &= ~held;
	if ((unlisted & UNLISTED_WRITE) || find_rule(ceiling, RULE_WRITE, names, is_folder))
		need &= ~(RIGHT_READ | RIGHT_WRITE);
	if (need & RIGHT_WRITE)
		return unlisted_in(ceiling, "files.write");
	if ((need & RIGHT_READ) && !(unlisted & UNLISTED_READ) &&
	    !find_rule(ceiling, RULE_READ, names, is_folder))
		return unlisted_in(ceiling, "files.read");
	if ((need & RIGHT_SOCKET) && !(unlisted & UNLISTED_SOCKETS) &&
	    !find_rule(ceiling, RULE_SOCKET, names, is_folder))
		return unlisted_in(ceiling, "network.sockets");
	if ((need & RIGHT_EXEC) && ceiling->exec_listed &&
	    !find_rule(ceiling, RULE_EXEC_ALLOW, names, is_folder))
		return unlisted_in(ceiling, "exec.allow");
	return (struct reason){ 0 };
}

struct reason ceiling_address_reason(const struct policy *ceiling, const struct endpoint *to,
				     const char *name)
{
	const struct address_rule *address =
		find_address_rule(ceiling, (const uint8_t *)to->address, (uint16_t)to->port);
	const struct host_rule *host =
		name ? find_host_rule(ceiling, name, (uint16_t)to->port) : NULL;
	const struct rule_source *denial = address && address->deny ? &address->source
					   : host && host->deny     ? &host->source
								    : NULL;

	if (denial)
		return (struct reason){ "deny", denial, "the ceiling denies it",
					.ceiling = ceiling };
	return address || host || (ceiling->unlisted & UNLISTED_HOSTS)
		       ? (struct reason){ 0 }
		       : unlisted_in(ceiling, "network.allow");
}

struct reason ceiling_listen_reason(const struct policy *ceiling, uint32_t port)
{
	bool listed = ceiling->unlisted & UNLISTED_LISTEN;

	FOR_EACH(ports, &ceiling->listen)
		listed |= port >= ports->first && port <= ports->last;
	return listed ? (struct reason){ 0 } : unlisted_in(ceiling, "network.listen");
}

const char *rule_prefix(const struct policy *layer)
{
	return !layer || !layer->is_ceiling ? "" : layer->audit ? "trial: " : "ceiling: ";
}

char *reason_rule(const struct reason *reason)
{
	const char *prefix = rule_prefix(reason->ceiling);

	if (reason->source)
		return xasprintf("%s%s %s", prefix, reason->kind, reason->source->text);
	return reason->ceiling ? xasprintf("%s%s", prefix, reason->kind) : NULL;
}
