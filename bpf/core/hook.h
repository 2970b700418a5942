/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Declaring a program. The kernel passes a hook's arguments as bare words, and after them its
 * return value. So each program leaves the types that it expects in the object's BTF, where the
 * loader compares them with the kernel's. List the arguments up to the last one that is used.
 */
#pragma once

#include "core/kernel.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarators */
#define PROGRAM_RETURNING(result, name, arguments...)                                              \
	name(unsigned long long *ctx);                                                             \
	static result (*signature_of_##name)(void *context, ##arguments) __attribute__((used));    \
	int BPF_PROG(name, ##arguments)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a hook that can refuse. */
#define HOOK(name, arguments...) PROGRAM_RETURNING(int, name, ##arguments)
/* For a hook or tracepoint that only tells of something. */
#define OBSERVER(name, arguments...) PROGRAM_RETURNING(void, name, ##arguments)
