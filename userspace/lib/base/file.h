/* Whole-file reads and writes. `dir` is a folder's descriptor or AT_FDCWD. */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "base/buffer.h"

#define AUTO_DIR AUTO(close_dir)

/* Appends the content to `into`. -EFBIG past `limit`. Never waits for a FIFO's writer. */
int file_read(int dir, const char *path, size_t limit, struct buffer *into);
int fd_read_all(int fd, size_t limit, struct buffer *into);
int fd_write_all(int fd, const void *bytes, size_t length);
/* Writes to a file that exists, as the kernel's control files want it. */
int file_write(int dir, const char *path, const char *text);
/* A descriptor of a file in memory that holds `text`, at its start. */
int memory_file(const char *text);
/* Readers see the old content or the new, never a part. */
int file_replace(const char *path, const char *text, mode_t mode);
/* Also on the disk when it returns, for what has to outlast a power cut. */
int file_replace_synced(const char *path, const char *text, mode_t mode);
/* Makes it last that `path` was made, replaced or removed. */
int folder_sync_around(const char *path);
/* Makes the folder and any missing parents. */
int folder_make(const char *path, mode_t mode);
/* Removes what it can of a folder of our own. Symlinks are not followed. */
void folder_remove(const char *path);
/* NULL on failure. A symlink is not followed. */
DIR *folder_open(int dir, const char *path);
void close_dir(DIR **dir);
