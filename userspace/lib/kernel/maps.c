/* Reading and writing the pinned maps. */
#include <bpf/bpf.h>
#include <errno.h>

#include "base/json.h"
#include "base/random.h"
#include "cgfence/member_cache.h"
#include "kernel/kernel.h"
#include "kernel/stages.h"

#define MARK_BATCH 4096

uint32_t kernel_new_handle(struct kernel *kernel, uint32_t slot)
{
	struct counters *counters = &kernel->counter_map[slot];
	const uint32_t uses = (counters->handle >> SLOT_BITS) % (HANDLE_MAX >> SLOT_BITS) + 1;

	*counters = (struct counters){ .handle = uses << SLOT_BITS | slot };
	kernel->change_counts[slot] = (struct change_counts){ 0 };
	kernel->accounts[slot] = (struct account){ 0 };
	return counters->handle;
}

int kernel_set_table(const struct kernel *kernel, uint32_t handle, struct buffer *table)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP);
	const uint32_t pages = (uint32_t)(table->length / TABLE_PAGE_BYTES);
	const uint32_t slot = SLOT_OF(handle);
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "cgf_table", sizeof(uint32_t),
					    TABLE_PAGE_BYTES, pages, &options);
	struct table_header *stages[TABLE_STAGES];
	const size_t count = stages_find(table, stages);
	int result = map < 0 ? map : count ? 0 : -EINVAL;

	for (size_t i = 0; i < count; i++)
		stages[i]->serial = random_number();
	for (uint32_t page = 0; result == 0 && page < pages; page++)
		result = bpf_map_update_elem(map, &page, table->data + page * TABLE_PAGE_BYTES,
					     BPF_ANY);
	return result ?: bpf_map_update_elem(kernel->tables, &slot, &map, BPF_ANY);
}

bool kernel_has_table(const struct kernel *kernel, uint32_t slot)
{
	uint32_t id;

	return bpf_map_lookup_elem(kernel->tables, &slot, &id) == 0;
}

/* What a nested sandbox leaves behind is its parent's. Returns whether the parent took it. */
static bool pass_on(const struct kernel *kernel, const struct mark_key *key, struct mark mark,
		    struct strlist *inodes)
{
	if (inodes && key->kind == MARK_INODE && inodes->count < LIMIT_INODES_LISTED)
		strlist_adopt(inodes, xasprintf("%u:%llu", key->device, key->number));
	mark.handle = kernel_counters(kernel, mark.handle)->parent;
	if (mark.handle && bpf_map_update_elem(kernel->marks, key, &mark, BPF_EXIST) == 0)
		return true;
	bpf_map_delete_elem(kernel->marks, key);
	return false;
}

/* Returns how many the parent took. */
static uint32_t pass_on_all(const struct kernel *kernel, uint32_t handle, struct strlist *inodes)
{
	AUTO_FREE struct mark_key *keys = xcalloc(MARK_BATCH, sizeof(*keys));
	AUTO_FREE struct mark *marks = xcalloc(MARK_BATCH, sizeof(*marks));
	uint32_t position = 0, inherited = 0;

	for (int result = 0; result == 0;) {
		uint32_t count = MARK_BATCH;

		result = bpf_map_lookup_batch(kernel->marks, &position, &position, keys, marks,
					      &count, NULL);
		for (uint32_t i = 0; (result == 0 || result == -ENOENT) && i < count; i++)
			if (marks[i].handle == handle)
				inherited += pass_on(kernel, &keys[i], marks[i], inodes);
	}
	return inherited;
}

void kernel_release(const struct kernel *kernel, uint32_t handle, struct strlist *ret_inodes)
{
	const uint32_t slot = SLOT_OF(handle);
	const struct counters *counters = kernel_counters(kernel, handle);
	uint32_t inherited = 0;
	struct mark only;

	/* Most sandboxes own their keyring and nothing else, and the map is slow to search. */
	if (counters->owned == 1 &&
	    !bpf_map_lookup_elem(kernel->marks, &counters->first_mark, &only) &&
	    only.handle == handle)
		inherited = pass_on(kernel, &counters->first_mark, only, ret_inodes);
	else if (counters->owned)
		inherited = pass_on_all(kernel, handle, ret_inodes);
	kernel_close_account(kernel, handle, inherited);
	bpf_map_delete_elem(kernel->tables, &slot);
}

/* The member cache comes first in both, since the programs believe it before the map. */
int kernel_add_member(const struct kernel *kernel, uint64_t cgroup_id, uint32_t handle)
{
	member_cache_add(&kernel->member_cache[member_cache_index(cgroup_id)], cgroup_id, handle);
	return bpf_map_update_elem(kernel->members, &cgroup_id, &handle, BPF_ANY);
}

void kernel_drop_member(const struct kernel *kernel, uint64_t cgroup_id)
{
	member_cache_remove(&kernel->member_cache[member_cache_index(cgroup_id)], cgroup_id);
	bpf_map_delete_elem(kernel->members, &cgroup_id);
}

uint32_t kernel_member(const struct kernel *kernel, uint64_t cgroup_id)
{
	uint32_t handle;

	return bpf_map_lookup_elem(kernel->members, &cgroup_id, &handle) == 0 ? handle : 0;
}

static uint64_t serial_of(const struct kernel *kernel, uint32_t device)
{
	uint64_t serial;

	if (bpf_map_lookup_elem(kernel->filesystems, &device, &serial) == 0)
		return serial;
	serial = random_number() | 1;
	return bpf_map_update_elem(kernel->filesystems, &device, &serial, BPF_NOEXIST) == 0 ? serial
											    : 0;
}

static char *key_of(const struct mount *mount)
{
	return xasprintf("%u %zu %s%s", mount->device, strlen(mount->root), mount->root,
			 mount->point);
}

/*
 * A device number can pass to another filesystem between reading it and taking its serial, so only
 * mounts that are still the same afterwards count.
 */
int kernel_read_mounts(const struct kernel *kernel, int dir, const char *mountinfo_path,
		       struct mounts *ret)
{
	AUTO_MOUNTS struct mounts before = { 0 };
	AUTO_MOUNTS struct mounts after = { 0 };
	json_auto_t *lasting = json_object();

	RETURN_ON_ERROR(mounts_read(&before, dir, mountinfo_path));
	if (before.count > LIMIT_MOUNTS)
		return -E2BIG;
	FOR_EACH(mount, &before)
		mount->serial = serial_of(kernel, mount->device);
	const int result = mounts_read(&after, dir, mountinfo_path);
	FOR_EACH(mount, &after) {
		AUTO_FREE char *key = key_of(mount);

		json_object_set_new_nocheck(lasting, key, json_true());
	}
	FOR_EACH(mount, &before) {
		AUTO_FREE char *key = key_of(mount);

		if (result == 0 && mount->serial && json_object_get(lasting, key))
			mounts_add(ret, mount);
	}
	return result;
}

bool kernel_is_alive(const struct kernel *kernel, const struct mount *mount)
{
	uint64_t serial;

	return bpf_map_lookup_elem(kernel->filesystems, &mount->device, &serial) == 0 &&
	       serial == mount->serial;
}

int kernel_tag_socket(const struct kernel *kernel, int socket, uint32_t tag)
{
	return bpf_map_update_elem(kernel->socket_tags, &socket, &tag, BPF_ANY);
}

uint32_t kernel_socket_tag(const struct kernel *kernel, int socket)
{
	uint32_t tag;

	return bpf_map_lookup_elem(kernel->socket_tags, &socket, &tag) == 0 ? tag : 0;
}
