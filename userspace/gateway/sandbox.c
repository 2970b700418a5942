#include "gateway/sandbox.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/json_file.h"
#include "gateway/inherit.h"
#include "gateway/listeners.h"
#include "gateway/proxy/connection.h"

struct sandbox *gateway_find_sandbox(const struct gateway *gateway, uint32_t handle)
{
	struct sandbox *sandbox =
		SLOT_OF(handle) < SLOT_COUNT ? gateway->slots[SLOT_OF(handle)] : NULL;

	return sandbox && sandbox->handle == handle ? sandbox : NULL;
}

static struct sandbox *sandbox_new(struct gateway *gateway, uint32_t handle)
{
	struct sandbox **slot = &gateway->slots[SLOT_OF(handle)];
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	if (*slot)
		sandbox_end(*slot);
	*slot = sandbox;
	sandbox->gateway = gateway;
	sandbox->handle = handle;
	/* Without a seed from the daemon, its certificates are trusted by nobody. */
	arc4random_buf(sandbox->authority.seed, sizeof(sandbox->authority.seed));
	LIST_INSERT_HEAD(&gateway->sandboxes, sandbox, siblings);
	gateway_plan_exit(gateway);
	return sandbox;
}

static void take_seed(struct authority *authority, const char *hex)
{
	uint8_t seed[AUTHORITY_SEED_BYTES];

	if (!authority_seed_parse(hex, seed) || memcmp(seed, authority->seed, sizeof(seed)) == 0)
		return;
	authority_done(authority);
	*authority = (struct authority){ 0 };
	memcpy(authority->seed, seed, sizeof(seed));
}

/* They come with every announcement, and are kept from the first. */
static void take_descriptors(struct sandbox *sandbox, json_int_t listeners, struct message *message)
{
	size_t next = 1;

	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++) {
		if (!(listeners >> listener & 1) || next >= message->fd_count)
			continue;
		listeners_add(sandbox, listener, TAKE_FD(message->fds[next]));
		next++;
	}
	if (sandbox->leases || next >= message->fd_count)
		return;
	void *memory =
		mmap(NULL, sizeof(struct leases), PROT_READ, MAP_SHARED, message->fds[next], 0);
	sandbox->leases = memory == MAP_FAILED ? NULL : memory;
}

int sandbox_announce(struct gateway *gateway, uint32_t handle, struct message *message)
{
	if (SLOT_OF(handle) >= SLOT_COUNT)
		return -EINVAL;
	struct sandbox *sandbox =
		gateway_find_sandbox(gateway, handle) ?: sandbox_new(gateway, handle);
	json_auto_t *json = message->fd_count ? json_from_fd(message->fds[0]) : NULL;
	const int result = description_read(&sandbox->description, json);

	inherit_update(gateway, handle);
	if (!json)
		return result;
	if (!sandbox->quota)
		sandbox->quota = quota_of(gateway, (uint32_t)json_get_integer(json, "outermost"));
	take_seed(&sandbox->authority, json_get_text(json, "seed"));
	take_descriptors(sandbox, json_get_integer(json, "listeners"), message);
	return result;
}

void sandbox_end(struct sandbox *sandbox)
{
	struct gateway *gateway = sandbox->gateway;

	listeners_close(sandbox);
	connections_close(sandbox);
	gateway->slots[SLOT_OF(sandbox->handle)] = NULL;
	LIST_REMOVE(sandbox, siblings);
	inherit_update(gateway, sandbox->handle);
	gateway_plan_exit(gateway);

	if (sandbox->leases)
		munmap((void *)sandbox->leases, sizeof(struct leases));
	for (size_t i = 0; i < RECENT_REFUSALS; i++)
		free(sandbox->refused[i]);
	strlist_done(&sandbox->unreached);
	free(sandbox->layers.items);
	secrets_done(&sandbox->secrets);
	authority_done(&sandbox->authority);
	description_done(&sandbox->description);
	quota_unref(sandbox->quota);
	free(sandbox);
}
