/* cgroup v2 folders, held by descriptor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/mounts.h"
#include "base/u32_array.h"

typedef int cgroup_visitor(int cgroup, void *context);

/* `path` is as in /proc/PID/cgroup. Returns a descriptor. */
int cgroup_open(const struct mounts *host, const char *path);
/* The caller frees these; NULL if the path cannot be told. */
char *cgroup_of_process(int process_dir);
char *cgroup_path(const struct mounts *host, int cgroup);
/* The folder at which the host shows it. */
char *cgroup_folder(const struct mounts *host, const char *path);
/* 0 if the descriptor is not a cgroup v2 folder. */
uint64_t cgroup_id(int cgroup);

/* Visits each cgroup before listing its children, and stops at the first result that is not 0. */
int cgroup_walk(int cgroup, cgroup_visitor *visit, void *context);
/* Appends the processes in it and beneath it. */
void cgroup_processes(int cgroup, struct u32_array *ret);
int cgroup_enter(int cgroup, pid_t pid);
int cgroup_move_to_parent(int cgroup);
int cgroup_kill(int cgroup);
/* Waits for a second at most. */
void cgroup_kill_and_wait(int cgroup);
/* False, and 0, if none is set. A share of the CPU is given in parts of `whole_cpu`. */
bool cgroup_read_limit(int cgroup, const char *file, uint64_t whole_cpu, uint64_t *ret);
bool cgroup_exists(int cgroup);
/* `events` is its cgroup.events. Reading it also clears that file's POLLPRI. */
bool cgroup_is_populated(int events);
/* Removes it with all its empty children. */
int cgroup_remove(int parent, const char *name);
