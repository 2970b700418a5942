/* Puts resolved addresses in the kernel. A lease is written first, so none is ever forgotten there.
 */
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
#include "base/text.h"
#include "cgfenced/net/names_private.h"

#define LEASE_DIR RUN_DIR "/leases"
#define LONGEST_TTL 3600
/* What each sandbox gets even when its owner's others have used the quota up. */
#define ASSURED_LEASES 64

/* Leasing the addresses of one name. */
struct lessor {
	struct sandbox *sandbox;
	const struct name_rules *rules;
	uint32_t quota;
};

static char *path_of(const struct sandbox *sandbox)
{
	return xasprintf(LEASE_DIR "/%s", sandbox->id);
}

static const struct name_maps *maps_of(const struct sandbox *sandbox)
{
	return &sandbox->daemon->names->maps;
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
	const int result = file < 0 ? -errno : reserve(file, 0);

	if (result < 0)
		return result;
	AUTO_CLOSE int reader = open(path, O_RDONLY | O_CLOEXEC);
	struct leases *leases = reader < 0 ? MAP_FAILED
					   : mmap(NULL, sizeof(*leases), PROT_READ | PROT_WRITE,
						  MAP_SHARED, file, 0);
	if (leases == MAP_FAILED)
		return -errno;
	if (leases->format != LEASES_FORMAT || leases->count > COUNT_OF(leases->items))
		leases->count = 0;
	leases->format = LEASES_FORMAT;
	sandbox->names->leases = leases;
	sandbox->names->lease_file = TAKE_FD(reader);
	return 0;
}

void leases_close(struct sandbox *sandbox)
{
	struct leases *leases = TAKE(sandbox->names->leases);
	AUTO_FREE char *path = path_of(sandbox);

	for (uint32_t i = 0; leases && i < leases->count; i++)
		resolved_set(maps_of(sandbox), sandbox->handle, leases->items[i].address.bytes,
			     NULL);
	if (leases)
		munmap(leases, sizeof(*leases));
	close_fd(&sandbox->names->lease_file);
	unlink(path);
}

static uint32_t quota_of(const struct sandbox *sandbox)
{
	int64_t left = LIMIT_ADDRESSES_PER_USER;

	FOR_EACH_SANDBOX(other, sandbox->daemon)
		if (other != sandbox && other->quota_uid == sandbox->quota_uid && other->names &&
		    other->names->leases)
			left -= other->names->leases->count;
	return (uint32_t)MIN(MAX(left, ASSURED_LEASES), LIMIT_ADDRESSES_PER_SANDBOX);
}

static bool is_at(const struct lease *lease, const struct address *address)
{
	return memcmp(&lease->address, address, sizeof(*address)) == 0;
}

static void give_up(const struct sandbox *sandbox, struct lease *lease)
{
	__atomic_store_n(&lease->deadline, 0, __ATOMIC_RELEASE);
	if (!lease_find(sandbox->names->leases, &lease->address, NULL))
		resolved_set(maps_of(sandbox), sandbox->handle, lease->address.bytes, NULL);
}

static struct lease *append(const struct sandbox *sandbox)
{
	struct leases *leases = sandbox->names->leases;
	AUTO_FREE char *path = path_of(sandbox);
	AUTO_CLOSE int file = open(path, O_RDWR | O_CLOEXEC);

	if (file < 0 || reserve(file, leases->count + 1) < 0)
		return NULL;
	leases->items[leases->count].deadline = 0;
	return &leases->items[__atomic_fetch_add(&leases->count, 1, __ATOMIC_RELEASE)];
}

/* The pair's own lease, or else a lapsed one, a new one or the one that would lapse first. */
static struct lease *find_place(const struct lessor *lessor, const struct address *address)
{
	struct leases *leases = lessor->sandbox->names->leases;
	struct lease *place = NULL;

	for (struct lease *lease = leases->items; lease < leases->items + leases->count; lease++) {
		if (is_at(lease, address) && strcmp(lease->name, lessor->rules->name) == 0)
			return lease;
		if (!place || lease->deadline < place->deadline)
			place = lease;
	}
	if ((!place || place->deadline > boot_time_now()) && leases->count < lessor->quota)
		place = append(lessor->sandbox) ?: place;
	if (!place)
		return NULL;
	give_up(lessor->sandbox, place);
	place->address = *address;
	snprintf(place->name, sizeof(place->name), "%s", lessor->rules->name);
	return place;
}

static int open_ports(const struct sandbox *sandbox, const struct name_rules *rules,
		      const struct lease *lease, struct resolved *into)
{
	const struct opening opening = { MIN(lease->deadline, sandbox->expires ?: END_OF_TIME),
					 lease->flags & LEASE_PRIVATE,
					 lease->flags & LEASE_PLACEHOLDER };

	return name_open_ports(rules, opening, into);
}

static int lease_out(const struct lessor *lessor, const struct address *address, uint64_t deadline,
		     uint16_t flags)
{
	const struct sandbox *sandbox = lessor->sandbox;
	struct lease *lease = find_place(lessor, address);

	if (!lease)
		return -ENOSPC;
	if (lease->deadline == END_OF_TIME && !(flags & LEASE_FROM_FILE))
		flags |= LEASE_FROM_FILE;
	lease->flags = flags;
	__atomic_store_n(&lease->deadline, MAX(lease->deadline, deadline), __ATOMIC_RELEASE);
	struct resolved ports = resolved_get(maps_of(sandbox), sandbox->handle, address->bytes);
	return open_ports(sandbox, lessor->rules, lease, &ports)
		       ?: resolved_set(maps_of(sandbox), sandbox->handle, address->bytes, &ports);
}

static void lease_hosts_file(struct sandbox *sandbox, const struct name_layers *layers)
{
	struct leases *leases = sandbox->names->leases;
	struct lessor lessor = { sandbox, .quota = quota_of(sandbox) };

	for (uint32_t i = 0; i < leases->count; i++)
		if (leases->items[i].flags & LEASE_FROM_FILE)
			leases->items[i].flags |= LEASE_UNCONFIRMED;
	FOR_EACH(entry, &sandbox->daemon->names->hosts.entries) {
		AUTO_NAME_RULES struct name_rules rules = name_rules_find(layers, entry->name);
		const bool is_private = rules.matches.count && address_is_private(&entry->address);

		lessor.rules = &rules;
		if (rules.matches.count && !name_judge(&rules, 0, is_private).fault)
			lease_out(&lessor, &entry->address, END_OF_TIME,
				  LEASE_FROM_FILE | (is_private ? LEASE_PRIVATE : 0));
	}
	for (uint32_t i = 0; i < leases->count; i++)
		if (leases->items[i].flags & LEASE_UNCONFIRMED)
			__atomic_store_n(&leases->items[i].deadline, 0, __ATOMIC_RELEASE);
}

/* Each address changes with one write, so what stays allowed is never refused meanwhile. */
void leases_renew(struct sandbox *sandbox)
{
	const struct leases *leases = sandbox->names->leases;
	AUTO_NAME_LAYERS struct name_layers layers = names_layers_of(sandbox);

	if (!leases)
		return;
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
			AUTO_NAME_RULES struct name_rules rules =
				name_rules_find(&layers, leases->items[j].name);
			open_ports(sandbox, &rules, &leases->items[j], &ports);
			done[j] = true;
		}
		if (resolved_set(maps_of(sandbox), sandbox->handle, address->bytes, &ports) < 0)
			resolved_set(maps_of(sandbox), sandbox->handle, address->bytes, NULL);
	}
}

/* Appends "1" or "0" for each address. Fills in `ret_objection` where a layer has one. */
static int lease_answer(const struct lessor *lessor, const json_t *request, struct buffer *usable,
			struct name_verdict *ret_objection)
{
	const json_t *list = json_object_get(request, "addresses");
	const json_int_t ttl = MIN(MAX(json_get_integer(request, "ttl"), 0), LONGEST_TTL);
	const uint64_t deadline =
		deadline_after(ttl + lessor->sandbox->daemon->settings.address_grace);
	const uint16_t kind =
		json_is_true(json_object_get(request, "placeholder")) ? LEASE_PLACEHOLDER : 0;
	const struct name_verdict verdicts[] = { name_judge(lessor->rules, 0, false),
						 name_judge(lessor->rules, 0, true) };
	int result = lessor->sandbox->names->leases ? 0 : -ENOSPC;

	for (size_t i = 0; result == 0 && i < MIN(json_array_size(list), LIMIT_ANSWER_ADDRESSES);
	     i++) {
		struct address address;

		if (!address_from_text(json_string_value(json_array_get(list, i)) ?: "", &address))
			return -EINVAL;
		const bool is_private = address_is_private(&address);
		const struct name_verdict verdict = verdicts[is_private];
		/* An audited name has been reported already. */
		if (!verdict.allowed || verdict.fault == NAME_PRIVATE)
			*ret_objection = verdict;
		if (verdict.allowed)
			result = lease_out(lessor, &address, deadline,
					   kind | (is_private ? LEASE_PRIVATE : 0));
		buffer_add_byte(usable, verdict.allowed ? '1' : '0');
	}
	return result;
}

void leases_answer(struct sandbox *sandbox, const json_t *request)
{
	AUTO_NAME_LAYERS struct name_layers layers = names_layers_of(sandbox);
	AUTO_NAME_RULES struct name_rules rules =
		name_rules_find(&layers, json_get_text(request, "name") ?: "");
	const struct lessor lessor = { sandbox, &rules, quota_of(sandbox) };
	AUTO_BUFFER struct buffer usable = { 0 };
	struct name_verdict objection = { 0 };
	const int result = lease_answer(&lessor, request, &usable, &objection);

	if (result == -E2BIG)
		names_refuse_name(sandbox, request, rules.name,
				  (struct name_verdict){ .fault = NAME_TOO_INTRICATE });
	else if (objection.fault && (objection.allowed || !strchr(buffer_text(&usable), '1')))
		names_refuse_name(sandbox, request, rules.name, objection);
	gateway_post(sandbox->daemon,
		     json_pack("{ss sI sI ss sb}", "op", "leased", "handle",
			       (json_int_t)sandbox->handle, "ticket",
			       json_get_integer(request, "ticket"), "usable", buffer_text(&usable),
			       "failed", result < 0),
		     NULL, 0);
}
