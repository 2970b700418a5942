/* JSON that comes in a file, because it may not fit a message. */
#pragma once

#include <jansson.h>

/* Reads from the file's start. NULL if it cannot be read or parsed. */
json_t *json_from_fd(int fd);
