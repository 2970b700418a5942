/* A git config as a list of settings, and the difference between two. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct setting {
	char *key;        /* "remote.url" */
	char *subsection; /* "origin", or NULL */
	char *value;      /* NULL where the key stands alone */
};

struct settings {
	struct setting *items;
	size_t count, capacity;
};

#define AUTO_SETTINGS AUTO(settings_done)

/* As git reads it, since no other reading counts. Includes are not followed. */
int settings_as_git_reads(const struct buffer *text, struct settings *ret, struct error *error);
/* As the next sandbox's survey will read it. */
void settings_as_surveyed(const struct buffer *text, struct settings *ret);
bool setting_equal(const struct setting *a, const struct setting *b);
bool settings_have(const struct settings *settings, const struct setting *setting);
/* The last value, or NULL. */
const char *settings_get(const struct settings *settings, const char *key, const char *subsection);
/* Whether any key is in the same section as this one. */
bool settings_have_section(const struct settings *settings, const struct setting *setting);
/* "remote.origin.url". The caller frees it. */
NEVER_NULL char *setting_name(const struct setting *setting);
void settings_done(struct settings *settings);
