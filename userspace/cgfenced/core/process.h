/* What /proc says about a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_status {
	pid_t parent;
	uid_t uid;
	bool has_one_uid; /* real, effective, saved and filesystem */
	bool no_new_privs;
	bool may_hold_admin; /* CAP_SYS_ADMIN in its own user namespace, now or after an exec */
};

/* 0 if it is no pidfd, negative if its process is gone or out of sight. */
pid_t pid_of_pidfd(int fd);
/* A descriptor of /proc/PID, which stays that process's even if the pid is reused. */
int process_open(pid_t pid);
char *cgroup_of_pid(pid_t pid);
int process_read_status(int process, struct process_status *ret);
/* The number of its namespace of a kind such as "user", or 0. */
uint32_t process_namespace(int process, const char *kind);
/* Whether paths mean to it what they mean on the host. */
bool process_sees_host(int process);
/* Whether it has a cgroup's list of processes open for writing, by which it could move itself. */
bool process_can_migrate(int process);
