/* Puts resolved addresses in the kernel. A lease is written first, so none is forgotten there. */
#include "cgfenced/dns/leases.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/boot_time.h"
#include "base/file.h"
#include "base/paths.h"
#include "cgfenced/core/quota.h"
#include "decide/hosts.h"

#define LEASE_DIR RUN_DIR "/leases"
#define LONGEST_TTL 3600

/* Leasing the addresses of one name. */
struct leasing {
	struct sandbox *sandbox;
	const struct host_matches *matches;
	uint32_t quota;
};

static char *path_of(const struct sandbox *sandbox)
{
	return xasprintf(LEASE_DIR "/%s", sandbox->id);
}

static const struct dns_maps *maps_of(const struct sandbox *sandbox)
{
	return &sandbox->daemon->kernel.dns;
}

/* Touching a page that a full /run cannot supply would kill the daemon. */
static int reserve(int file, size_t count)
{
	return -posix_fallocate(
		file, 0, (off_t)(offsetof(struct leases, items) + count * sizeof(struct lease)));
}

int leases_open(struct sandbox *sandbox, bool create)
{
	AUTO_FREE char *path = path_of(sandbox);
	AUTO_CLOSE int file =
		create && folder_make(LEASE_DIR, 0700) < 0
			? -1
			: open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
	RETURN_ON_ERROR(file < 0 ? -errno : reserve(file, 0));
	AUTO_CLOSE int reader = open(path, O_RDONLY | O_CLOEXEC);
	struct leases *leases = reader < 0 ? MAP_FAILED
					   : mmap(NULL, sizeof(*leases), PROT_READ | PROT_WRITE,
						  MAP_SHARED, file, 0);
	if (leases == MAP_FAILED)
		return -errno;
	if (leases->format != LEASES_FORMAT || leases->count > COUNT_OF(leases->items))
		leases->count = 0;
	leases->format = LEASES_FORMAT;
	sandbox->dns.leases = leases;
	sandbox->dns.lease_file = TAKE_FD(reader);
	return 0;
}

void leases_close(struct sandbox *sandbox)
{
	struct leases *leases = TAKE(sandbox->dns.leases);
	AUTO_FREE char *path = path_of(sandbox);

	for (uint32_t i = 0; leases && i < leases->count; i++)
		resolved_set(maps_of(sandbox), sandbox->handle, leases->items[i].address.bytes,
			     NULL);
	if (leases)
		munmap(leases, sizeof(*leases));
	close_fd(&sandbox->dns.lease_file);
	unlink(path);
}

/* The caller frees its items. */
static struct host_layers layers_of(const struct sandbox *sandbox)
{
	struct host_layers layers = { 0 };

	ARRAY_PUSH(&layers, (struct host_layer){ &sandbox->dns.rules, LAYER_OWN });
	for (const struct sandbox *above = sandbox; (above = sandbox_next_layer(above));)
		ARRAY_PUSH(&layers, (struct host_layer){ &above->dns.rules, LAYER_PARENT });
	FOR_EACH(ceiling, &ceilings_of(sandbox)->summaries)
		ARRAY_PUSH(&layers, layer_of_ceiling(ceiling));
	return layers;
}

static bool is_at(const struct lease *lease, const struct address *address)
{
	return memcmp(&lease->address, address, sizeof(*address)) == 0;
}

static void give_up(const struct sandbox *sandbox, struct lease *lease)
{
	__atomic_store_n(&lease->deadline, 0, __ATOMIC_RELEASE);
	if (!lease_find(sandbox->dns.leases, &lease->address, NULL))
		resolved_set(maps_of(sandbox), sandbox->handle, lease->address.bytes, NULL);
}

static struct lease *append(const struct sandbox *sandbox)
{
	struct leases *leases = sandbox->dns.leases;
	AUTO_FREE char *path = path_of(sandbox);
	AUTO_CLOSE int file = open(path, O_RDWR | O_CLOEXEC);

	if (file < 0 || reserve(file, leases->count + 1) < 0)
		return NULL;
	leases->items[leases->count].deadline = 0;
	return &leases->items[__atomic_fetch_add(&leases->count, 1, __ATOMIC_RELEASE)];
}

/* The pair's own lease, or else a lapsed one, a new one or the one that would lapse first. */
static struct lease *find_place(const struct leasing *leasing, const struct address *address)
{
	struct leases *leases = leasing->sandbox->dns.leases;
	struct lease *place = NULL;

	for (struct lease *lease = leases->items; lease < leases->items + leases->count; lease++) {
		if (is_at(lease, address) && strcmp(lease->name, leasing->matches->name) == 0)
			return lease;
		if (!place || lease->deadline < place->deadline)
			place = lease;
	}
	if ((!place || place->deadline > boot_time_now()) && leases->count < leasing->quota)
		place = append(leasing->sandbox) ?: place;
	if (!place)
		return NULL;
	give_up(leasing->sandbox, place);
	place->address = *address;
	snprintf(place->name, sizeof(place->name), "%s", leasing->matches->name);
	return place;
}

static int open_ports(const struct sandbox *sandbox, const struct host_matches *matches,
		      const struct lease *lease, struct resolved *into)
{
	const struct opening opening = { MIN(lease->deadline, sandbox->expires ?: END_OF_TIME),
					 lease->flags & LEASE_PRIVATE,
					 lease->flags & LEASE_PLACEHOLDER };

	return host_open_ports(matches, opening, into);
}

static int lease_out(const struct leasing *leasing, const struct address *address,
		     uint64_t deadline, uint16_t flags)
{
	const struct sandbox *sandbox = leasing->sandbox;
	struct lease *lease = find_place(leasing, address);

	if (!lease)
		return -ENOSPC;
	if (lease->deadline == END_OF_TIME && !(flags & LEASE_FROM_FILE))
		flags |= LEASE_FROM_FILE;
	lease->flags = flags;
	__atomic_store_n(&lease->deadline, MAX(lease->deadline, deadline), __ATOMIC_RELEASE);
	struct resolved ports = resolved_get(maps_of(sandbox), sandbox->handle, address->bytes);
	return open_ports(sandbox, leasing->matches, lease, &ports)
		       ?: resolved_set(maps_of(sandbox), sandbox->handle, address->bytes, &ports);
}

static void lease_hosts_file(struct sandbox *sandbox, const struct host_layers *layers)
{
	struct leases *leases = sandbox->dns.leases;
	struct leasing leasing = { sandbox, .quota = quota_of_leases(sandbox) };

	for (uint32_t i = 0; i < leases->count; i++)
		if (leases->items[i].flags & LEASE_FROM_FILE)
			leases->items[i].flags |= LEASE_UNCONFIRMED;
	FOR_EACH(entry, &sandbox->daemon->hosts_file.entries) {
		AUTO_HOST_MATCHES struct host_matches matches =
			host_matches_find(layers, entry->name);
		const bool is_private = matches.count && address_is_private(&entry->address);

		leasing.matches = &matches;
		if (matches.count && !host_decide(&matches, 0, is_private).fault)
			lease_out(&leasing, &entry->address, END_OF_TIME,
				  LEASE_FROM_FILE | (is_private ? LEASE_PRIVATE : 0));
	}
	for (uint32_t i = 0; i < leases->count; i++)
		if (leases->items[i].flags & LEASE_UNCONFIRMED)
			__atomic_store_n(&leases->items[i].deadline, 0, __ATOMIC_RELEASE);
}

/* Each address changes with one write, so what stays allowed is never refused meanwhile. */
void leases_renew(struct sandbox *sandbox)
{
	const struct leases *leases = sandbox->dns.leases;

	if (!leases)
		return;
	const struct host_layers layers = layers_of(sandbox);
	lease_hosts_file(sandbox, &layers);
	AUTO_FREE bool *done = xcalloc(leases->count + 1, sizeof(*done));
	for (uint32_t i = 0; i < leases->count; i++) {
		const struct address *address = &leases->items[i].address;
		struct resolved ports = { 0 };

		if (done[i])
			continue;
		for (uint32_t j = i; j < leases->count; j++) {
			if (!is_at(&leases->items[j], address))
				continue;
			AUTO_HOST_MATCHES struct host_matches matches =
				host_matches_find(&layers, leases->items[j].name);
			open_ports(sandbox, &matches, &leases->items[j], &ports);
			done[j] = true;
		}
		if (resolved_set(maps_of(sandbox), sandbox->handle, address->bytes, &ports) < 0)
			resolved_set(maps_of(sandbox), sandbox->handle, address->bytes, NULL);
	}
	free(layers.items);
}

/* Appends "1" or "0" for each address. Fills in `ret_objection` where a layer has one. */
static int lease_all(const struct leasing *leasing, const json_t *request, struct buffer *usable,
		     struct host_decision *ret_objection)
{
	const json_t *list = json_object_get(request, "addresses");
	const json_int_t ttl = MIN(MAX(json_get_integer(request, "ttl"), 0), LONGEST_TTL);
	const uint64_t deadline =
		deadline_after(ttl + leasing->sandbox->daemon->settings.address_grace);
	const uint16_t kind =
		json_is_true(json_object_get(request, "placeholder")) ? LEASE_PLACEHOLDER : 0;
	const struct host_decision decisions[] = { host_decide(leasing->matches, 0, false),
						   host_decide(leasing->matches, 0, true) };
	int result = leasing->sandbox->dns.leases ? 0 : -ENOSPC;

	for (size_t i = 0; result == 0 && i < MIN(json_array_size(list), LIMIT_ANSWER_ADDRESSES);
	     i++) {
		struct address address;

		if (!address_from_text(json_string_value(json_array_get(list, i)) ?: "", &address))
			return -EINVAL;
		const bool is_private = address_is_private(&address);
		const struct host_decision decision = decisions[is_private];
		/* An audited name has been reported already. */
		if (!decision.allowed || decision.fault == HOST_PRIVATE)
			*ret_objection = decision;
		if (decision.allowed)
			result = lease_out(leasing, &address, deadline,
					   kind | (is_private ? LEASE_PRIVATE : 0));
		buffer_add_byte(usable, decision.allowed ? '1' : '0');
	}
	return result;
}

json_t *leases_answer(struct sandbox *sandbox, const json_t *request, json_t **ret_denial)
{
	const struct host_layers layers = layers_of(sandbox);
	AUTO_HOST_MATCHES struct host_matches matches =
		host_matches_find(&layers, json_get_text(request, "name") ?: "");
	AUTO_BUFFER struct buffer usable = { 0 };
	struct host_decision objection = { 0 };
	const int result =
		lease_all(&(struct leasing){ sandbox, &matches, quota_of_leases(sandbox) }, request,
			  &usable, &objection);

	if (result == -E2BIG ||
	    (objection.fault && (objection.allowed || !strchr(buffer_text(&usable), '1'))))
		*ret_denial = json_pack(
			"{sO? sO? sb s{ss ss sb sb}}", "pid", json_object_get(request, "pid"),
			"comm", json_object_get(request, "comm"), "audited",
			result != -E2BIG && objection.allowed, "facts", "op", "resolve", "name",
			matches.name, "private", objection.fault == HOST_PRIVATE, "too_intricate",
			result == -E2BIG);
	free(layers.items);
	return json_pack("{ss sI sI ss sb}", "op", "leased", "handle", (json_int_t)sandbox->handle,
			 "ticket", json_get_integer(request, "ticket"), "usable",
			 buffer_text(&usable), "failed", result < 0);
}
