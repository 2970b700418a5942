#include "cgfenced/dns/dns.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <sched.h>
#include <sys/pidfd.h>

#include "cgfenced/core/summary.h"
#include "cgfenced/dns/leases.h"
#include "cgroup/cgroup.h"
#include "kernel/pinned_text.h"

#define SECRETS_FORMAT 1

static void follow_hosts_file(struct daemon *daemon)
{
	if (hosts_file_refresh(&daemon->hosts_file, HOSTS_FILE))
		FOR_EACH_SANDBOX(sandbox, daemon)
			leases_renew(sandbox);
}

static void read_rules(struct sandbox *sandbox)
{
	json_auto_t *parts = rule_set_network(&sandbox->rules);

	summary_done(&sandbox->dns.rules);
	sandbox->dns.rules.audit = policy_of(sandbox)->audit;
	for (size_t i = 0; i < json_array_size(parts); i++)
		summary_add_hosts(json_array_get(parts, i), &sandbox->dns.rules);
}

bool dns_can_resolve(const struct sandbox *sandbox)
{
	return sandbox->dns.rules.hosts.count || sandbox->dns.rules.audit;
}

static int open_leases(struct sandbox *sandbox)
{
	const bool lacks_file = dns_can_resolve(sandbox) && !sandbox->dns.leases;
	const int result = lacks_file ? leases_open(sandbox, true) : 0;

	follow_hosts_file(sandbox->daemon);
	leases_renew(sandbox);
	return result;
}

int dns_follow_rules(struct sandbox *sandbox)
{
	read_rules(sandbox);
	FOR_EACH_SANDBOX(nested, sandbox->daemon)
		if (sandbox_holds(sandbox, nested->parent))
			leases_renew(nested);
	return open_leases(sandbox);
}

/* In the network namespace of an attached cgroup's first process, unless that has no loopback. */
static int open_listeners(struct sandbox *sandbox)
{
	const struct dns_maps *maps = &sandbox->daemon->kernel.dns;
	AUTO_U32_ARRAY struct u32_array processes = { 0 };

	if (sandbox->attached)
		cgroup_processes(sandbox->cgroup, &processes);
	AUTO_CLOSE int first = processes.count ? pidfd_open((pid_t)processes.items[0], 0) : -1;
	AUTO_CLOSE int own = first < 0 ? -1 : open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	if (own >= 0 && setns(first, CLONE_NEWNET) == 0) {
		const int result = listeners_open(maps, sandbox->handle, sandbox->dns.listeners);

		if (setns(own, CLONE_NEWNET) < 0)
			abort();
		if (result == 0)
			return 0;
	}
	return listeners_open(maps, sandbox->handle, sandbox->dns.listeners);
}

/* A sandbox that may resolve nothing loses only a prompt NXDOMAIN if it gets no listeners. */
int dns_open(struct sandbox *sandbox, struct error *error)
{
	int result = open_listeners(sandbox);

	if (!dns_can_resolve(sandbox))
		result = 0;
	result = open_leases(sandbox) ?: result;
	if (result < 0)
		return fail(error, -EIO,
			    "cannot set up host names, which need 127.0.0.1 and room in /run: %s",
			    strerror(-result));
	return 0;
}

static bool is_inspected(const struct sandbox *sandbox)
{
	FOR_EACH(ceiling, &ceilings_of(sandbox)->summaries)
		if (policy_inspects(ceiling))
			return true;
	while (sandbox && !policy_inspects(policy_of(sandbox)))
		sandbox = sandbox->parent;
	return sandbox;
}

void dns_take_secrets(struct sandbox *sandbox, json_t *secrets)
{
	uint8_t seed[AUTHORITY_SEED_BYTES];
	char hex[2 * sizeof(seed) + 1];

	if (sandbox->dns.secrets || !is_inspected(sandbox))
		return;
	arc4random_buf(seed, sizeof(seed));
	OPENSSL_buf2hexstr_ex(hex, sizeof(hex), NULL, seed, sizeof(seed), '\0');
	/* A container is given its parent's certificate. */
	const json_t *parents = sandbox_is_container(sandbox) ? sandbox->parent->dns.secrets : NULL;
	sandbox->dns.secrets = json_pack("{si ss sO?}", "v", SECRETS_FORMAT, "seed",
					 json_get_text(parents, "seed") ?: hex, "secrets", secrets);
}

int dns_admit(struct sandbox *sandbox, struct error *error)
{
	AUTO_FREE char *secrets = json_to_text(sandbox->dns.secrets);
	const int result = secrets ? pinned_text_put(PINNED_SECRETS, sandbox->id, secrets) : 0;

	if (result < 0)
		return fail(error, -EIO, "the kernel did not take the sandbox's secrets: %s",
			    strerror(-result));
	read_rules(sandbox);
	return dns_open(sandbox, error);
}

void dns_recall(struct sandbox *sandbox)
{
	AUTO_FREE char *text = pinned_text_get(PINNED_SECRETS, sandbox->id);
	json_auto_t *secrets = json_loads(text ?: "", 0, NULL);

	if (json_get_integer(secrets, "v") == SECRETS_FORMAT)
		sandbox->dns.secrets = TAKE(secrets);
	read_rules(sandbox);
	leases_open(sandbox, false);
}

void dns_close(struct sandbox *sandbox)
{
	sandbox->daemon->kernel.dns.listeners[SLOT_OF(sandbox->handle)] = (struct listeners){ 0 };
	leases_close(sandbox);
	pinned_text_remove(PINNED_SECRETS, sandbox->id);
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++)
		close_fd(&sandbox->dns.listeners[listener]);
}

/* A private address in /etc/hosts stays an address: allowing the name would not open it. */
const char *dns_name_of(const struct sandbox *sandbox, const struct refusal *refusal)
{
	struct address address;

	if (refusal->target_kind != TARGET_ENDPOINT || refusal->op == OP_LISTEN)
		return NULL;
	memcpy(address.bytes, refusal->endpoint.address, sizeof(address.bytes));
	const struct lease *lease = lease_find(sandbox->dns.leases, &address, NULL);
	if (lease)
		return lease->flags & LEASE_PRIVATE ? NULL : lease->name;
	follow_hosts_file(sandbox->daemon);
	FOR_EACH(entry, &sandbox->daemon->hosts_file.entries)
		if (memcmp(&entry->address, &address, sizeof(address)) == 0)
			return address_is_private(&address) ? NULL : entry->name;
	return NULL;
}

static int on_etc(UNUSED sd_event_source *source, UNUSED const struct inotify_event *event,
		  void *daemon)
{
	follow_hosts_file(daemon);
	return 0;
}

void dns_prepare(struct daemon *daemon)
{
	/* If this fails, a change is still noticed at the next refusal. */
	sd_event_add_inotify(main_loop(), NULL, "/etc", IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE,
			     on_etc, daemon);
}
