/* Copying and comparing what files hold. Holes cost nothing, however large they are. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* A run of bytes in an open file, which it owns. */
struct content {
	int fd;
	uint64_t at, size;
};

#define CONTENT_INIT ((struct content){ .fd = -1 })
#define AUTO_CONTENT AUTO(content_done)

/* One job of copying many files. */
struct transfer {
	bool cannot_clone; /* the filesystem has said so */
	uint64_t files, bytes;
	void (*report)(struct transfer *transfer); /* called often; may be NULL */
};

/* The whole of a regular file beneath `root`. */
int content_open(int root, const char *path, struct content *ret);
void content_done(struct content *content);
/* Shares all blocks of `from` with `to`, from the aligned offset `at` on. */
bool content_clone(struct transfer *transfer, int from, int to, uint64_t at);
/* Fills the empty file `to` from a whole file, by reflink if that works. */
int content_copy(struct transfer *transfer, const struct content *from, int to);
/* Makes `path` in `dir`, where nothing may be yet, and fills it. Returns its descriptor. */
int content_copy_to(struct transfer *transfer, const struct content *from, int dir,
		    const char *path);
/* Replaces what `into` holds. It gets less than `size` if the file has shrunk. */
int content_read(const struct content *content, struct buffer *into);
/* 1 if they are equal, 0 if not. */
int content_equal(const struct content *a, const struct content *b);
void transfer_count(struct transfer *transfer, uint64_t bytes);
