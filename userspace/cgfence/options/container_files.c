#include "cgfence/options/container_files.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/mounts.h"
#include "base/text.h"
#include "rules/find_rule.h"

#define LONGEST_LIST (16 << 20)

/* Under systemd, crun makes one more cgroup for the processes. */
static long first_process(int cgroup)
{
	AUTO_BUFFER struct buffer text = { 0 };

	file_read(cgroup, "cgroup.procs", LONGEST_LIST, &text);
	file_read(cgroup, "container/cgroup.procs", LONGEST_LIST, &text);
	return strtol(buffer_text(&text), NULL, 10);
}

static void add_source(const struct mounts *host, const struct mount *mount, struct strlist *to)
{
	AUTO_STRLIST struct strlist names = { 0 };

	mounts_names_of(host, mount->device, mount->root, &names);
	if (names.count)
		strlist_add(to, names.items[0]);
}

static bool grants_any_of(const struct policy *policy, const char *folder)
{
	FOR_EACH(rule, &policy->paths)
		if ((rule->kind == RULE_READ || rule->kind == RULE_WRITE) &&
		    !path_rule_is_folder_only(rule) &&
		    (path_beneath(rule->pattern, folder) || path_beneath(folder, rule->pattern)))
			return true;
	return false;
}

bool spec_add_container_files(struct policy_spec *spec, const struct policy *resolved, int cgroup)
{
	static const char *const made_by_engine[] = { "/etc/hosts", "/etc/hostname",
						      "/etc/resolv.conf" };
	AUTO_FREE char *path = xasprintf("/proc/%ld/mountinfo", first_process(cgroup));
	AUTO_MOUNTS struct mounts host = { 0 };
	AUTO_MOUNTS struct mounts inside = { 0 };
	AUTO_STRLIST struct strlist folder = { 0 };

	mounts_read(&host, AT_FDCWD, "/proc/self/mountinfo");
	mounts_read(&inside, AT_FDCWD, path);
	const struct mount *image = mounts_find(&inside, "/"), *own = mounts_find(&host, "/");
	if (!image || !own || !text_equal(image->type, "overlay") || image->device == own->device)
		return false;
	add_source(&host, image, &folder);
	if (!folder.count || grants_any_of(resolved, folder.items[0]))
		return false;
	strlist_add_all(&spec->write, &folder);
	for (size_t i = 0; i < COUNT_OF(made_by_engine); i++) {
		const struct mount *mount = mounts_find(&inside, made_by_engine[i]);

		if (mount && text_equal(mount->point, made_by_engine[i]) &&
		    text_equal(strrchr(mount->root, '/'), strrchr(mount->point, '/')))
			add_source(&host, mount, &spec->read);
	}
	return true;
}
