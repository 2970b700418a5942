/* What the programs need of a kernel, and what is lost without it. */
#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/error.h"
#include "base/strlist.h"

/*
 * Checks every hook and field against the kernel's BTF, and switches off the programs that this
 * kernel has no use for. Fails, naming the hook or field, if a promise could not be kept. Adds a
 * sentence to `lost` for each shortcut that will not work.
 */
int needs_check(struct bpf_object *object, const struct btf *kernel, struct strlist *lost,
		struct error *error);
