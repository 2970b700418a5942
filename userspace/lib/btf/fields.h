/* The kernel's fields that the programs use, as their CO-RE relocations tell. */
#pragma once

#include "base/buffer.h"
#include "btf/types.h"

#define AUTO_FIELDS AUTO(fields_done)

struct fields {
	struct field *items;
	size_t count, capacity;
};

/* Lists each once for each section. `own` is that file's BTF, and must outlast them. */
int fields_read(const struct buffer *elf_file, const struct btf *own, struct fields *ret);
void fields_done(struct fields *fields);
