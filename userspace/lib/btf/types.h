/* Comparing the types that the programs declare with the kernel's, both as BTF. */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

#define AUTO_TYPES AUTO(kernel_types_done)

struct kernel_types {
	const struct btf *btf;
	ARRAY(uint32_t) records; /* the ids of its structs and unions, which are few among all */
};

/* A member that a program reads, or asks about. */
struct field {
	char *path;          /* "dentry.d_name.len", with the struct's flavour if it has one */
	const char *section; /* of the code that reads it */
	uint32_t type;       /* in the programs' BTF */
};

struct kernel_types kernel_types_index(const struct btf *btf);
void kernel_types_done(struct kernel_types *types);

/* Past typedefs and qualifiers. */
const struct btf_type *type_resolve(const struct btf *btf, uint32_t id);
const char *type_name(const struct btf *btf, const struct btf_type *type);
/* The field's path as the kernel spells it, without the flavour. */
NEVER_NULL char *field_plain_path(const struct field *field);

/* Whether the kernel has the field, of the same kind and no narrower. */
bool types_have_field(const struct kernel_types *kernel, const struct btf *own,
		      const struct field *field);
/* The prototype of the hook or tracepoint that a section of programs is for, or NULL. */
const struct btf_type *types_find_hook(const struct btf *kernel, const char *section);
/*
 * NULL if the program's signature, as bpf/core/hook.h records it, fits the hook. Otherwise a clause
 * that says how they differ, for the caller to free.
 */
char *types_compare_hook(const struct btf *kernel, const char *section, const struct btf *own,
			 const char *program);
