/* From a path to the mount that shows it. */
#include <string.h>

#include "base/mounts.h"
#include "base/text.h"

static const char *const opaque_types[] = {
	"adfs",    "affs", "afs",   "ceph", "cifs", "exfat", "fuseblk", "hfs",  "hfsplus", "hpfs",
	"iso9660", "jfs",  "msdos", "nfs",  "nfs4", "ntfs",  "ntfs3",   "smb3", "vboxsf",  "vfat",
};

bool mount_is_opaque(const struct mount *mount)
{
	for (size_t i = 0; i < COUNT_OF(opaque_types); i++)
		if (text_equal(mount->type, opaque_types[i]))
			return true;
	return false;
}

char *mount_explain_opaque(const struct mount *mount)
{
	return xasprintf("it is on %s (mounted at %s), %s", mount->type, mount->point,
			 text_after(mount->type, "nfs")
				 ? "whose server does not say that it tells upper from lower case"
				 : "where one file can have several names");
}

const char *mount_advise_on_opaque(const struct mount *mount)
{
	return text_equal(mount->type, "nfs")
		       ? "Mount it with vers=4, or work on a local Linux filesystem."
		       : "Work on a local Linux filesystem such as ext4, xfs or btrfs.";
}

bool mount_is_nfs(const struct mount *mount)
{
	return text_equal(mount->type, EXACT_NFS_TYPE);
}

/* The deepest mount point wins, and of several there the last. */
const struct mount *mounts_find(const struct mounts *mounts, const char *path)
{
	const struct mount *found = NULL;

	FOR_EACH(mount, mounts)
		if (path_beneath(path, mount->point) &&
		    (!found || strlen(mount->point) >= strlen(found->point)))
			found = mount;
	return found;
}

char *mount_inner_path(const struct mount *mount, const char *path)
{
	return path_graft(mount->root, path_beneath(path, mount->point) ?: "");
}
