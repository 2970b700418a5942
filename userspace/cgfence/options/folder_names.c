#include "cgfence/options/folder_names.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/mounts.h"
#include "base/text.h"

/* So that a very large folder is not listed to its end. */
#define MOST_NAMES_LISTED 4096

static bool has_casefold_flag(const char *path)
{
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int flags = 0;

	return ioctl(folder, FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL);
}

/* The outermost of the folders on its filesystem that fold case, or NULL. */
static char *find_casefold(const char *folder, const char *mount_point)
{
	AUTO_FREE char *path = xstrdup(folder);
	char *found = NULL;

	for (char *slash; path_beneath(path, mount_point) && (slash = strrchr(path, '/'));
	     *slash = '\0') {
		if (!has_casefold_flag(path))
			continue;
		free(found);
		found = xstrdup(path);
	}
	return found;
}

static char *in_other_case(const char *name)
{
	char *other = xstrdup(name);

	for (unsigned char *byte = (unsigned char *)other; *byte; byte++)
		*byte = (unsigned char)(isupper(*byte) ? tolower(*byte) : toupper(*byte));
	return other;
}

/* Whether a name answers in the other case although the folder does not list that. */
static bool answers_in_other_case(const char *path)
{
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, path);
	AUTO_FREE char *other = NULL;
	const struct dirent *entry;
	struct stat status;

	while (folder && (entry = readdir(folder))) {
		free(other);
		other = in_other_case(entry->d_name);
		if (!text_equal(other, entry->d_name))
			break;
		free(TAKE(other));
	}
	if (!other || fstatat(dirfd(folder), other, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return false;
	for (size_t count = 0; count < MOST_NAMES_LISTED; count++) {
		entry = readdir(folder);
		if (!entry || text_equal(entry->d_name, other))
			return !entry;
	}
	return false;
}

static char *nearest_existing(const char *folder)
{
	AUTO_FREE char *path = xstrdup(folder);
	char *real;

	while (!(real = realpath(path, NULL)) && strrchr(path, '/'))
		*strrchr(path, '/') = '\0';
	return real ?: xstrdup("/");
}

struct names_finding folder_names_examine(const char *folder)
{
	AUTO_FREE char *real = nearest_existing(folder);
	AUTO_MOUNTS struct mounts mounts = { 0 };

	mounts_read(&mounts, AT_FDCWD, "/proc/self/mountinfo");
	const struct mount *mount = mounts_find(&mounts, real);
	if (!mount)
		return (struct names_finding){ .names = NAMES_EXACT };
	if (mount_is_opaque(mount))
		return (struct names_finding){ NAMES_REFUSED, answers_in_other_case(real),
					       mount_explain_opaque(mount),
					       mount_advise_on_opaque(mount) };
	AUTO_FREE char *folding = find_casefold(real, mount->point);
	if (folding)
		return (struct names_finding){
			NAMES_REFUSED, true,
			xasprintf("%s folds the case of names (chattr +F)", folding),
			"Use `cgfence run --copy`, or work in a folder that lies in none that does."
		};
	if (!answers_in_other_case(real))
		return (struct names_finding){ .names = NAMES_EXACT };
	/* Shared folders of virtual machines are too common to refuse. */
	return (struct names_finding){
		mount_is_nfs(mount) ? NAMES_REFUSED : NAMES_FOLDED_UNSEEN, true,
		xasprintf("the mount %s folds the case of names, and does not tell the kernel",
			  mount->point),
		"Use `cgfence run --copy`, or work on a local Linux filesystem."
	};
}

static bool has_rules_within(const struct policy *policy)
{
	FOR_EACH(rule, &policy->paths)
		if (rule_restricts(rule->kind) && path_beneath(rule->pattern, policy->workspace))
			return !policy->audit;
	return false;
}

int folder_names_check(const struct policy *policy, struct strlist *notes, struct error *error)
{
	const char *workspace = policy->workspace;
	AUTO_NAMES_FINDING struct names_finding finding = folder_names_examine(workspace);

	if (finding.names == NAMES_REFUSED && has_rules_within(policy))
		return fail(error, -EOPNOTSUPP,
			    "rules that differ within %s cannot be enforced, as %s. %s", workspace,
			    finding.why, finding.fix);
	if (finding.names == NAMES_FOLDED_UNSEEN)
		strlist_adopt(
			notes,
			xasprintf("restricted files can be reached by other spellings, as %s. %s",
				  finding.why, finding.fix));
	return 0;
}

void names_finding_done(struct names_finding *finding)
{
	free(finding->why);
}
