/* Whether this machine can enforce, and if not, the cause and the fix. */
#pragma once

#include "base/error.h"
#include "base/paths.h"

/* Written when the programs are loaded: a line for each shortcut that this kernel does not allow.
 */
#define LOST_SHORTCUTS_FILE RUN_DIR "/lost-shortcuts"

enum finding_state {
	FINDING_OK,
	FINDING_UNKNOWN, /* could not be told: never a reason to refuse */
	FINDING_WARNING, /* it enforces, but less well than it could */
	FINDING_FAILED,
};

struct finding {
	const char *check; /* "kernel", "btf", "cgroup2", "bpf-lsm", "lsm-list", "lockdown", ... */
	enum finding_state state;
	char *detail; /* one sentence */
	char *fix;    /* or NULL */
};

struct findings {
	struct finding *items;
	size_t count, capacity;
};

#define AUTO_FINDINGS AUTO(findings_done)

/* The result lasts until the next addition. Its `fix` is freed with the list. */
PRINTF_LIKE(4, 5)
struct finding *findings_add(struct findings *findings, const char *check, enum finding_state state,
			     const char *format, ...);
/* 0, or -EOPNOTSUPP with the first failure and its fix. */
int findings_first_failure(const struct findings *findings, struct error *error);
void findings_done(struct findings *findings);

/* Appends a finding for each thing the kernel must offer. `root` is "" for this machine. */
void host_examine(const char *root, struct findings *findings);
/* Appends what the last load found, if there was one. */
void host_examine_shortcuts(const char *root, struct findings *findings);
/* The command that starts the daemon on this machine. */
const char *host_start_command(const char *root);
/* 0, or negative with the first cause and its fix. */
int host_check(struct error *error);

/*
 * Says why the kernel refused the programs with the errno `code`. `status` is the text of
 * /proc/PID/status for the process that tried. `log` is a path, or NULL.
 */
void host_explain_load_failure(const char *root, const char *status, int code, const char *log,
			       struct error *error);
