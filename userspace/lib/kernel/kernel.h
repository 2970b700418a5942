/* The pinned maps and programs, as the daemon holds them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/mounts.h"
#include "base/u32_array.h"
#include "cgfence/listeners.h"
#include "cgfence/maps.h"

struct cgroup_program {
	int fd;
	uint32_t id;
	int attach_type;
};

/* The maps behind host names. */
struct dns_maps {
	struct listeners *listeners; /* shared memory, one for each slot */
	int resolved;
	int orig_dsts; /* read-only */
	int filter;    /* the program for every listener */
};

struct kernel {
	struct dns_maps dns;
	int members, tables, filesystems, marks, socket_tags, denials;
	struct settings *settings;           /* shared memory */
	struct counters *counter_map;        /* shared memory, one for each slot */
	struct change_counts *change_counts; /* the same */
	struct account *accounts;            /* shared memory */
	__u64 *member_cache;                 /* shared memory */
	ARRAY(struct cgroup_program) cgroup_programs;
	ARRAY(int) links; /* held, so that removing the pins alone ends nothing */
	char digest[17];  /* of this build's programs */
};

/* Loads and attaches this build's programs, or takes them over if they are pinned already. */
int kernel_open(struct kernel *kernel, struct error *error);
/* Once every sandbox has this build's programs, drops those of other builds. */
void kernel_retire_others(const struct kernel *kernel);
/* Removes every pin. Enforcement ends when this process does. */
void kernel_unpin(void);
/* The same, for when no daemon runs. Refuses while any cgroup is a sandbox. */
int kernel_unpin_if_unused(struct error *error);

/* Readies a slot for a new sandbox, and returns its handle. */
uint32_t kernel_new_handle(struct kernel *kernel, uint32_t slot);
/* Switches to the table with one write. On failure the old one stays. */
int kernel_set_table(const struct kernel *kernel, uint32_t handle, struct buffer *table);
bool kernel_has_table(const struct kernel *kernel, uint32_t slot);
/* Frees what the maps still hold for a sandbox without members. */
void kernel_release(const struct kernel *kernel, uint32_t handle, struct strlist *ret_inodes);

/* From now on charges the sandbox's use to these. `user_index` is from 1 to LIMIT_SANDBOXES. */
void kernel_join_accounts(const struct kernel *kernel, uint32_t handle, uint32_t outermost_handle,
			  uint32_t user_index);
/* Rebuilds the sums of owned objects from the counters of the slots that have a table. */
void kernel_recount(const struct kernel *kernel);
/* For a daemon's start: what the last one had read and not finished is never taken off. */
void kernel_forget_queued(const struct kernel *kernel);
void kernel_take_off_queue(const struct kernel *kernel, uint32_t handle, size_t size,
			   bool is_change);
/* Draws one record from the rate limit that the kernel's records draw on. */
bool kernel_may_record(const struct kernel *kernel, uint32_t handle);
/* For kernel_release(). `inherited` of the sandbox's objects are now its parent's. */
void kernel_close_account(const struct kernel *kernel, uint32_t handle, uint32_t inherited);

/*
 * Gives the handle to the cgroup and all beneath it, but for nested sandboxes. It gets this build's
 * cgroup programs too, unless it has a `parent` to inherit them from.
 */
int kernel_confine(const struct kernel *kernel, int cgroup, uint32_t handle, uint32_t parent);
void kernel_set_free(const struct kernel *kernel, int cgroup);
/* These two concern the one cgroup, and not those beneath it. */
int kernel_add_member(const struct kernel *kernel, uint64_t cgroup_id, uint32_t handle);
void kernel_drop_member(const struct kernel *kernel, uint64_t cgroup_id);
/* The handle of a cgroup, or 0. */
uint32_t kernel_member(const struct kernel *kernel, uint64_t cgroup_id);

/* Appends the mounts of a mountinfo file, each with a serial that is sure to be its filesystem's.
 */
int kernel_read_mounts(const struct kernel *kernel, int dir, const char *mountinfo_path,
		       struct mounts *ret);

/* Whether the filesystem that the mount showed is still there. */
bool kernel_is_alive(const struct kernel *kernel, const struct mount *mount);

int kernel_tag_socket(const struct kernel *kernel, int socket, uint32_t tag);
uint32_t kernel_socket_tag(const struct kernel *kernel, int socket);

static inline struct counters *kernel_counters(const struct kernel *kernel, uint32_t handle)
{
	return &kernel->counter_map[SLOT_OF(handle)];
}

static inline struct account *kernel_account(const struct kernel *kernel, uint32_t handle)
{
	return &kernel->accounts[SLOT_OF(handle)];
}
