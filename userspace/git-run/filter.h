/* The seccomp filter that reports git's changes to files. It enforces nothing: the hooks do. */
#pragma once

/*
 * Descriptors in this range stand for protected files. Only these are reported when they are
 * examined or closed, which is how the end of their content is known.
 */
#define SLOT_FIRST 960
#define SLOT_COUNT 32

/* Applies it to this process. Returns the listener. */
int filter_load(void);
