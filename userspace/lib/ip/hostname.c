#include "ip/hostname.h"

#include <string.h>

#define LABEL_BYTES 63

bool host_name_is_valid(const char *name)
{
	if (!name || strlen(name) > HOST_NAME_BYTES)
		return false;
	for (;;) {
		const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");

		if (!length || length > LABEL_BYTES)
			return false;
		if (name[length] != '.')
			return !name[length] && strspn(name, "0123456789") != length;
		name += length + 1;
	}
}
