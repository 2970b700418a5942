/* What the next daemon needs to take a sandbox over. Like the sandboxes, records end with the boot.
 */
#pragma once

#include "cgfenced/core/sandbox.h"
#include "eventlog/denial_record.h"

int record_save(struct sandbox *sandbox, struct error *error);
/* Repeated denials are kept beside the records, and may come before the first of those. */
void records_prepare(void);
void record_remove(const struct sandbox *sandbox);
/* Appends the path of each record, and clears away half-written ones. */
void records_list(struct strlist *ret);
int record_load(const char *path, struct sandbox *sandbox, struct error *error);

/* The denial whose repeats the kernel counts in one of the sandbox's slots. */
int repeated_denial_save(const struct sandbox *sandbox, const struct denial *denial, size_t size);
/* NULL unless the slot's denial has this signature. The caller frees it. */
struct denial *repeated_denial_load(const struct sandbox *sandbox, uint32_t slot,
				    uint32_t signature);

/* The paths of cgfenced/enforce/left.h, for the next daemon. */
int left_path_save(const struct sandbox *sandbox, const char *path);
int left_paths_load(const struct sandbox *sandbox, struct strlist *ret);
