/* Runs a command under Landlock, with every right on files that the kernel can restrict. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READING                                                                                    \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

static uint64_t all_rights(void)
{
	const long version =
		syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

	if (version < 1)
		err(1, "this kernel has no Landlock");
	/* Version 2 added moving, 3 truncating and 5 device ioctls. */
	return (1ULL << (13 + (version >= 2) + (version >= 3) + (version >= 5))) - 1;
}

static void allow(int ruleset, const char *folder, uint64_t rights)
{
	const struct landlock_path_beneath_attr rule = { rights, open(folder, O_PATH | O_CLOEXEC) };

	if (rule.parent_fd < 0 && errno == ENOENT)
		return;
	if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
		err(1, "cannot allow %s", folder);
}

int main(int count, char **arguments)
{
	const struct landlock_ruleset_attr handled = { .handled_access_fs = all_rights() };
	const int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	bool is_writable = false;
	int next = 1;

	for (; next < count && strcmp(arguments[next], "--") != 0; next++) {
		if (!strcmp(arguments[next], "--write"))
			is_writable = true;
		else
			allow(ruleset, arguments[next],
			      is_writable ? handled.handled_access_fs : READING);
	}
	if (++next >= count)
		errx(2, "usage: landlocked READABLE... --write WRITABLE... -- COMMAND...");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		err(1, "cannot enter the ruleset");
	execvp(arguments[next], arguments + next);
	err(1, "cannot run %s", arguments[next]);
}
