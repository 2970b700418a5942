/*
 * Loading the embedded programs into the running kernel. This runs cgfence-preflight through
 * job_run(), so it comes after helpers_prepare() and outside any event handler.
 */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

#define AUTO_OBJECT AUTO(object_close)

/* Fails with the first reason why this machine cannot enforce, and its fix. */
int programs_check_host(struct error *error);
/* Uses the maps pinned in `map_folder` and pins new ones there; with NULL, pins nothing. */
int programs_load(const char *map_folder, struct bpf_object **ret, struct error *error);
/* Attaches what is machine-wide, and pins those links and the cgroup programs in `folder`. */
int programs_attach(struct bpf_object *object, const char *folder, struct error *error);
/* Finds out whether the kernel accepts the programs, and changes nothing. */
int programs_try_load(bool show_statistics, struct error *error);
void object_close(struct bpf_object **object);
