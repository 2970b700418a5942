// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Tools load `.env` if stat() finds one, and crash when it is then refused. Git, ls and other
 * walkers use lstat(), and have to see it. So one that may not be read answers as a dangling
 * symlink does. Nothing but convenience rests on this.
 */
#include "fs/dotenv.h"

#define AT_SYMLINK_NOFOLLOW 0x100
#define AT_EMPTY_PATH 0x1000
#define NOT_A_STAT (~0ULL)

static __always_inline __u64 flags_of_stat(void)
{
	enum {
		X86_STAT = 4,
		X86_FSTATAT = 262,
		X86_STATX = 332,
		ARM64_FSTATAT = 79,
		ARM64_STATX = 291
	};
	const address_t registers =
		address_of((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	const struct pt_regs___x86 *x86 = AS(pt_regs___x86, registers);
	const struct pt_regs___arm64 *arm64 = AS(pt_regs___arm64, registers);

	if (bpf_core_field_exists(AS(pt_regs___x86, 0)->orig_ax)) {
		const __u64 call = BPF_CORE_READ(x86, orig_ax);

		if (call == X86_STAT)
			return 0;
		if (call == X86_FSTATAT)
			return BPF_CORE_READ(x86, r10);
		if (call == X86_STATX)
			return BPF_CORE_READ(x86, dx);
	} else if (bpf_core_field_exists(AS(pt_regs___arm64, 0)->syscallno)) {
		const int call = BPF_CORE_READ(arm64, syscallno);

		if (call == ARM64_FSTATAT)
			return BPF_CORE_READ(arm64, regs[3]);
		if (call == ARM64_STATX)
			return BPF_CORE_READ(arm64, regs[2]);
	}
	return NOT_A_STAT;
}

__noinline int probes_dotenv(address_t address)
{
	const struct dentry *dentry = AS(dentry, address);
	char name[5] = { 0 };

	bpf_probe_read_kernel(name, sizeof(name), BPF_CORE_READ(dentry, d_name.name));
	return name[0] == '.' && name[1] == 'e' && name[2] == 'n' && name[3] == 'v' &&
	       (!name[4] || name[4] == '.') &&
	       (BPF_CORE_READ(dentry, d_inode, i_mode) & S_IFMT) == S_IFREG &&
	       !(flags_of_stat() & (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH));
}
