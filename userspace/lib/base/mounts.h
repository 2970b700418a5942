/* The mounts of a mount namespace. Only text from /proc is read, so a hung mount stalls nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strlist.h"

struct mount {
	uint32_t device; /* in the kernel's own encoding */
	uint64_t serial; /* see struct table_filesystem; 0 until the daemon fills it in */
	char *root;      /* the folder of the filesystem that is shown... */
	char *point;     /* ...at this path */
	char *type;
};

struct mounts {
	struct mount *items;
	size_t count, capacity;
};

/* In place of "nfs4" where the server says that it compares names exactly. `root` is then its. */
#define EXACT_NFS_TYPE "nfs4, exact names"

#define AUTO_MOUNTS AUTO(mounts_done)
#define MOUNTINFO_BYTES_MAX (16 << 20)

/* Both append. Mounts that no path of their filesystem leads to are left out. */
int mounts_parse(struct mounts *mounts, const char *mountinfo, const char *mountstats);
int mounts_read(struct mounts *mounts, int dir, const char *mountinfo_path);
void mounts_add(struct mounts *mounts, const struct mount *copied);

/* Whether a name on it may be another name in disguise, or a dentry not lead to its root. */
bool mount_is_opaque(const struct mount *mount);
/* A clause that says why, and a sentence that says what to do. */
NEVER_NULL char *mount_explain_opaque(const struct mount *mount);
const char *mount_advise_on_opaque(const struct mount *mount);
bool mount_is_nfs(const struct mount *mount);
/* The mount that an absolute path leads to, or NULL. */
const struct mount *mounts_find(const struct mounts *mounts, const char *path);
/* The path inside the mount's filesystem of a path beneath its mount point. */
NEVER_NULL char *mount_inner_path(const struct mount *mount, const char *path);
/* Appends every path at which the mounts show a file, those through the widest mount first. */
void mounts_names_of(const struct mounts *mounts, uint32_t device, const char *inner_path,
		     struct strlist *ret);
void mounts_done(struct mounts *mounts);
