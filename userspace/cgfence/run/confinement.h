/* Asks the kernel's hooks themselves whether this process is in a sandbox. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "cgfence/canary.h"

static inline bool self_is_confined(void)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, CANARY_PROTOCOL);

	return fd < 0 && errno == CANARY_ERRNO;
}
