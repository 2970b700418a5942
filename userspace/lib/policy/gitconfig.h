/* Reads git's configuration files. Running git would let a repository choose what is run. */
#pragma once

#include "base/buffer.h"

struct git_setting {
	char *key;        /* "core.hookspath": in lower case, and without any subsection */
	char *subsection; /* or NULL */
	char *value;
};

struct git_config {
	ARRAY(struct git_setting) settings;
};

#define AUTO_GIT_CONFIG AUTO(git_config_done)

/* Includes are not followed. A missing file is empty, and a line that git refuses is skipped. */
void git_config_read(const char *path, struct git_config *config);
void git_config_parse(const char *text, struct git_config *config);
/* The last value, or NULL. */
const char *git_config_get(const struct git_config *config, const char *key);
/* The size of an object's id in a repository with this configuration. */
size_t git_config_hash_bytes(const struct git_config *config);
void git_config_done(struct git_config *config);
/* A regular file's content without its final line break, or NULL. The caller frees it. */
char *git_file_read(const char *path);
