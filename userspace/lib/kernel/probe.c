#include "kernel/probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cgroup/cgroup.h"

#define PROBE_CGROUP "cgfence-probe"
#define FORBIDDEN_FILE "/proc/uptime"

enum outcome {
	PROVEN,
	FILE_ALLOWED,
	ADDRESS_ALLOWED,
	FILE_REFUSED
};

/* Connecting a UDP socket sends nothing, even where it is let through. */
static enum outcome try_acts(void)
{
	const struct sockaddr_in discard = { .sin_family = AF_INET,
					     .sin_port = htons(9),
					     .sin_addr = { htonl(0xc0000201) } };
	AUTO_CLOSE int forbidden = open(FORBIDDEN_FILE, O_RDONLY | O_CLOEXEC);

	if (forbidden >= 0 || errno != EACCES)
		return FILE_ALLOWED;
	AUTO_CLOSE int sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (connect(sock, (const struct sockaddr *)&discard, sizeof(discard)) == 0 ||
	    errno != EACCES)
		return ADDRESS_ALLOWED;
	AUTO_CLOSE int allowed = open(PROBE_ALLOWED_FILE, O_RDONLY | O_CLOEXEC);
	return allowed < 0 ? FILE_REFUSED : PROVEN;
}

/* The child shares the descriptor table, so that its exit closes, and waits for, none of them. */
static int run_child(int cgroup)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP | CLONE_FILES,
					.exit_signal = SIGCHLD,
					.cgroup = (uint64_t)cgroup };
	const pid_t child = (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
	int status;

	if (child == 0)
		_exit(try_acts());
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return -errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : -ECHILD;
}

static int run_confined(const struct kernel *kernel, int parent)
{
	if (mkdirat(parent, PROBE_CGROUP, 0755) < 0 && errno != EEXIST)
		return -errno;
	AUTO_CLOSE int cgroup = openat(parent, PROBE_CGROUP, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const uint64_t id = cgroup_id(cgroup);
	const int result = kernel_add_member(kernel, id, PROBE_HANDLE) ?: run_child(cgroup);

	cgroup_remove(parent, PROBE_CGROUP);
	kernel_drop_member(kernel, id);
	return result;
}

int probe_run(const struct kernel *kernel, const struct mounts *host, struct error *error)
{
	AUTO_CLOSE int self = open("/proc/self", O_PATH | O_CLOEXEC);
	AUTO_FREE char *path = cgroup_of_process(self);
	AUTO_CLOSE int parent = path ? cgroup_open(host, path) : -ENOENT;
	const int outcome = parent < 0 ? parent : run_confined(kernel, parent);

	if (outcome < 0)
		return fail(error, outcome,
			    "cannot run a test process in a cgroup: %s. Is cgroup v2 mounted and "
			    "writable?",
			    strerror(-outcome));
	if (outcome == FILE_REFUSED)
		return fail(error, -EPROTO,
			    "a test process was refused a file that its policy allows. Restart "
			    "cgfenced");
	if (outcome != PROVEN)
		return fail(error, -EOPNOTSUPP,
			    "the programs are attached, but a test process was not refused a "
			    "forbidden %s. "
			    "Most likely `bpf` is not in the kernel's LSM list: `sudo cgfence "
			    "setup` adds it",
			    outcome == FILE_ALLOWED ? "file" : "address");
	return 0;
}
