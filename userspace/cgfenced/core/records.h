/* What the next daemon needs to take a sandbox over. Records end with the boot, as sandboxes do. */
#pragma once

#include "base/paths.h"
#include "cgfenced/core/sandbox.h"

#define RECORD_DIR RUN_DIR "/sandboxes"

/* The path of one of the sandbox's files. The caller frees it. */
NEVER_NULL char *record_path(const struct sandbox *sandbox, const char *extension);
/* For a start or a widening, which its quotas may refuse. Only growth needs room in /run. */
int record_save(struct sandbox *sandbox, struct error *error);
/* For a narrowing. If /run has no room, the record is kept in the kernel's memory. */
int record_save_regardless(struct sandbox *sandbox, struct error *error);
void record_remove(const struct sandbox *sandbox);
/* Appends the id of each record, and clears away half-written ones. */
void records_list(struct strlist *ret);
int record_load(const char *id, struct sandbox *sandbox, struct error *error);
