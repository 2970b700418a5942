/* /etc/hosts, which programs read without asking any resolver. */
#pragma once

#include <sys/stat.h>

#include "base/memory.h"
#include "ip/address.h"

#define HOSTS_FILE "/etc/hosts"

struct hosts_entry {
	struct address address;
	char *name; /* valid, in lower case */
};

/* All zeroes is not read yet. */
struct hosts_file {
	struct stat status;
	ARRAY(struct hosts_entry) entries;
};

/* Whether the file is another than `seen` says, which is brought up to date. */
bool file_has_changed(const char *path, struct stat *seen);
/* Reads the file if it has changed, and returns whether it had. */
bool hosts_file_refresh(struct hosts_file *file, const char *path);
void hosts_file_done(struct hosts_file *file);
