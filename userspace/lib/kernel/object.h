/* The BPF object that is embedded in the daemon. */
#pragma once

#include <stddef.h>

const void *object_bytes(size_t *ret_size);
