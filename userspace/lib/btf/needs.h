/* What the programs need of a kernel, and what is lost without it. */
#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/*
 * Checks every hook and field against the kernel's BTF, and switches off the programs that this
 * kernel has no use for. Fails, naming the hook or field, if a promise could not be kept. Adds a
 * sentence to `lost` for each shortcut that will not work. `object` was opened from `elf_file`.
 */
int needs_check(const struct buffer *elf_file, struct bpf_object *object, const struct btf *kernel,
		struct strlist *lost, struct error *error);
