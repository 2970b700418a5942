/*
 * Allocation, growable arrays and scope-bound clean-up. Every input is capped before it is stored,
 * so running out of memory aborts; enforcement does not depend on any process staying alive.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* A parameter that a callback must take. */
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_pointee)
#define AUTO_CLOSE AUTO(close_fd)

/* Hands a value to a new owner and leaves nothing for the old one to clean up. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})
#define TAKE_FD(fd)                                                                                \
	({                                                                                         \
		int taken_ = (fd);                                                                 \
		(fd) = -1;                                                                         \
		taken_;                                                                            \
	})

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__auto_type swapped_ = (a);                                                        \
		(a) = (b);                                                                         \
		(b) = swapped_;                                                                    \
	} while (0)

/* A growable array; all zeroes is empty. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}
/* Appends a zeroed item and returns its address. Earlier addresses become invalid. */
#define ARRAY_ADD(array)                                                                           \
	({                                                                                         \
		__auto_type array_ = (array);                                                      \
		array_->items = grow_array(array_->items, array_->count, &array_->capacity,        \
					   sizeof(*array_->items));                                \
		&array_->items[array_->count++];                                                   \
	})
#define ARRAY_PUSH(array, ...)                                                                     \
	do {                                                                                       \
		__typeof__(*(array)->items) pushed_ = (__VA_ARGS__);                               \
		*ARRAY_ADD(array) = pushed_;                                                       \
	} while (0)
#define FOR_EACH(item, array)                                                                      \
	for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count;    \
	     item++)

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *items, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
NEVER_NULL PRINTF_LIKE(1, 0) char *xvasprintf(const char *format, va_list arguments);
NEVER_NULL void *grow_array(void *items, size_t count, size_t *capacity, size_t size);

/* Closes *fd unless it is negative, and sets it to -1. errno is kept. */
void close_fd(int *fd);

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}
