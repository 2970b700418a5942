#include "git-run/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#define MOST_INSTRUCTIONS 256

static const int always[] = {
	SCMP_SYS(unlink),   SCMP_SYS(unlinkat),  SCMP_SYS(rmdir),  SCMP_SYS(rename),
	SCMP_SYS(renameat), SCMP_SYS(renameat2), SCMP_SYS(mkdir),  SCMP_SYS(mkdirat),
	SCMP_SYS(symlink),  SCMP_SYS(symlinkat), SCMP_SYS(chmod),  SCMP_SYS(fchmodat),
	SCMP_SYS(chdir),    SCMP_SYS(fchdir),    SCMP_SYS(execve), SCMP_SYS(execveat),
};
static const int on_slots[] = { SCMP_SYS(close), SCMP_SYS(fstat), SCMP_SYS(newfstatat) };
static const scmp_datum_t writing_flags[] = { O_CREAT, O_APPEND, O_TRUNC };

static int add_masked(scmp_filter_ctx filter, int call, unsigned int argument, scmp_datum_t mask,
		      scmp_datum_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, call, 1,
				SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static int add_rules(scmp_filter_ctx filter)
{
	int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);

	for (size_t i = 0; result == 0 && i < COUNT_OF(always); i++)
		result = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, always[i], 0);
	for (size_t i = 0; result == 0 && i < COUNT_OF(on_slots); i++)
		result = add_masked(filter, on_slots[i], 0, UINT32_MAX & -SLOT_COUNT, SLOT_FIRST);
	for (size_t i = 0; result == 0 && i < COUNT_OF(writing_flags); i++) {
		const scmp_datum_t flag = writing_flags[i];

		result = add_masked(filter, SCMP_SYS(openat), 2, flag, flag)
				 ?: add_masked(filter, SCMP_SYS(open), 1, flag, flag);
	}
	return result;
}

int filter_load(void)
{
	struct sock_filter code[MOST_INSTRUCTIONS];
	AUTO_CLOSE int file = memfd_create("filter", MFD_CLOEXEC);

	if (file < 0)
		return -errno;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	const int result = filter ? add_rules(filter) ?: seccomp_export_bpf(filter, file) : -ENOMEM;
	seccomp_release(filter);
	if (result < 0)
		return result;
	const ssize_t size = pread(file, code, sizeof(code), 0);
	if (size < 0)
		return -errno;
	/* libseccomp 2.5 lacks the second flag. Without it a signal repeats a change once made. */
	const long listener = syscall(
		SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		&(struct sock_fprog){ (unsigned short)((size_t)size / sizeof(*code)), code });
	return listener < 0 ? -errno : (int)listener;
}
