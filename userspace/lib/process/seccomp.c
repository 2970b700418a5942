#include "process/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define NAMESPACES                                                                                 \
	(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | \
	 CLONE_NEWCGROUP)

/* Names that an architecture lacks are passed over. */
static const struct {
	unsigned int needs;
	const char *names;
} plain[] = {
	{ 0,
	  "read readv pread64 write writev lseek close dup fcntl fstat newfstatat fsync poll ppoll "
	  "recvmsg sendmsg brk mmap munmap mremap mprotect madvise futex getrandom getpid gettid "
	  "getuid geteuid getgid getegid uname sysinfo clock_gettime gettimeofday time "
	  "clock_nanosleep setitimer alarm sched_yield rt_sigaction rt_sigprocmask rt_sigreturn "
	  "restart_syscall exit exit_group" },
	{ CALLS_READ_FILES, "stat lstat statx statfs fstatfs access faccessat faccessat2 readlink "
			    "readlinkat getdents64 getcwd set_robust_list rseq" },
	{ CALLS_NETWORK,
	  "socketpair bind listen accept accept4 connect shutdown getsockname getpeername "
	  "getsockopt setsockopt sendto recvfrom sendmmsg recvmmsg select pselect6 "
	  "epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 timerfd_create "
	  "timerfd_settime pipe2 splice sched_getaffinity" },
	{ CALLS_FORK, "wait4" },
	{ CALLS_REWRITE, "pwrite64 ftruncate" },
	{ CALLS_MEMFD, "memfd_create" },
};

/* Allowed where the argument, under the mask, has the value. */
static const struct {
	unsigned int needs;
	int call;
	unsigned int argument;
	uint32_t mask, value;
} limited[] = {
	{ 0, SCMP_SYS(setpriority), 1, ~0U, 0 },
	{ 0, SCMP_SYS(prlimit64), 0, ~0U, 0 },
	{ 0, SCMP_SYS(ioctl), 1, ~0U, FIONREAD },
	{ CALLS_READ_FILES, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY },
	{ CALLS_OPEN_TERMINAL, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_WRONLY },
	{ CALLS_NETWORK, SCMP_SYS(ioctl), 1, ~0U, FIONBIO },
	{ CALLS_NETWORK, SCMP_SYS(ioctl), 1, ~0U, TIOCOUTQ },
	{ CALLS_NETWORK, SCMP_SYS(ioctl), 1, ~0U, SIOCGIFINDEX },
	{ CALLS_NETWORK, SCMP_SYS(socket), 0, ~0U, AF_UNIX },
	{ CALLS_NETWORK, SCMP_SYS(socket), 0, ~0U, AF_INET },
	{ CALLS_NETWORK, SCMP_SYS(socket), 0, ~0U, AF_INET6 },
	{ CALLS_NETWORK, SCMP_SYS(socket), 0, ~0U, AF_NETLINK },
	{ CALLS_READ_FILES, SCMP_SYS(clone), 0, CLONE_THREAD | NAMESPACES, CLONE_THREAD },
	{ CALLS_FORK, SCMP_SYS(clone), 0, NAMESPACES, 0 },
	{ CALLS_FORK, SCMP_SYS(prctl), 0, ~0U, PR_SET_PDEATHSIG },
	{ CALLS_READ_MAPS, SCMP_SYS(bpf), 0, ~0U, BPF_MAP_LOOKUP_ELEM },
};

static int allow_named(scmp_filter_ctx filter, const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);
	int result = 0;

	for (char *rest = copy; result == 0 && rest;) {
		const int call = seccomp_syscall_resolve_name(strsep(&rest, " "));

		result = call < 0 ? 0 : seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
	}
	return result;
}

static int add_rules(scmp_filter_ctx filter, unsigned int calls)
{
	/* For abort(). */
	int result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
				      SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0));

	for (size_t i = 0; result == 0 && i < COUNT_OF(plain); i++)
		if (!(plain[i].needs & ~calls))
			result = allow_named(filter, plain[i].names);
	for (size_t i = 0; result == 0 && i < COUNT_OF(limited); i++)
		if (!(limited[i].needs & ~calls))
			result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, limited[i].call, 1,
						  SCMP_CMP(limited[i].argument, SCMP_CMP_MASKED_EQ,
							   limited[i].mask, limited[i].value));
	return result;
}

int seccomp_allow_only(unsigned int calls, struct error *error)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int result = filter ? add_rules(filter, calls) : -ENOMEM;

	if (result == 0)
		result = seccomp_load(filter);
	seccomp_release(filter);
	return result < 0
		       ? fail(error, result, "cannot load a seccomp filter: %s", strerror(-result))
		       : 0;
}
