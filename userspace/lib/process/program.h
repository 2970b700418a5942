/* Runs another program to its end, with this user's rights. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

struct program_call {
	const char *const *arguments; /* the first is a path */
	char *const *environment;
	const struct buffer *input; /* or NULL */
	struct buffer *output;
	struct buffer *errors; /* NULL throws them away */
	int patience_ms;
};

/* It runs in /, where no project's settings reach it. Returns its exit status, or -ETIMEDOUT. */
int program_run(const struct program_call *call);
/* The program of this name in the system's folders, or NULL. The caller frees it. */
char *system_program(const char *name);
/*
 * Appends those of this process's variables that `ret` lacks, and a final NULL. Only the system's
 * folders are on PATH.
 */
void system_environment(struct strlist *ret);
