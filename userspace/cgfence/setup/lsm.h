/* Lists of LSMs as `lsm=` takes them. The caller frees every result. */
#pragma once

#include "cgfence/setup/cmdline.h"

bool lsm_has_bpf(const char *list);
NEVER_NULL char *lsm_without_bpf(const char *list);
/* Whether the running kernel has the BPF LSM on. */
bool lsm_bpf_is_active(const char *root);
/* Whether this kernel would have it on if it were booted with that command line. */
bool lsm_line_gives_bpf(const char *root, const char *text, enum cmdline_syntax syntax);
/* The LSMs of that command line, or else the present ones, and bpf. NULL if they are unknown. */
char *lsm_wanted(const char *root, const char *text, enum cmdline_syntax syntax);
