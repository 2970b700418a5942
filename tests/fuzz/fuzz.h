/* What the fuzz targets share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);  \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* A path at which the input can be read until the next call. */
static inline const char *input_as_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	close_fd(&fd);
	fd = memfd_create("input", MFD_CLOEXEC);
	require(fd >= 0 && fd_write_all(fd, data, size) == 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}
