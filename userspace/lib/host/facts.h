/* What the machine says about itself. `root` is put before every path: "" for this machine. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* The file's text without its last newline, or NULL. The caller frees every result here. */
char *host_read(const char *root, const char *path);
bool host_has(const char *root, const char *path);
/* The last value of `name` on the kernel's command line, or NULL. */
char *host_boot_option(const char *root, const char *name);
/* The value of a build option without its quotes: "" if unset, NULL with no configuration. */
char *host_build_option(const char *root, const char *name);
/* The value of a line in the text of a /proc/PID/status, or NULL. */
char *host_status_value(const char *status, const char *name);
