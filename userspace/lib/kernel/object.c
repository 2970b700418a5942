#include "kernel/object.h"

#include <cgfence.skel.h>

const void *object_bytes(size_t *ret_size)
{
	return cgfence__elf_bytes(ret_size);
}
