/* Text in kernel memory that only root can read. It outlasts the daemon, and never reaches a disk.
 */
#pragma once

#include "base/paths.h"

#define PINNED_SECRETS PIN_DIR "/safes"
#define PINNED_RECORDS PIN_DIR "/records"

/* Readers see the old text or the new. */
int pinned_text_put(const char *folder, const char *id, const char *text);
/* NULL if there is none. The caller frees it. */
char *pinned_text_get(const char *folder, const char *id);
void pinned_text_remove(const char *folder, const char *id);
