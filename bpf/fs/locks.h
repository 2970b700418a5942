/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "core/common.h"

#define RWSEM_WRITER_LOCKED 1
#define RT_WRITER_BIAS (1 << 30)

/* `read` is BPF_CORE_READ for an address, and READ_DIRECTLY for a pointer that has its type. */
#define READ_DIRECTLY(pointer, field) ((pointer)->field)
#define IS_WRITE_LOCKED(inode, read)                                                               \
	(bpf_core_field_exists(AS(rw_semaphore, 0)->count.counter)                                 \
		 ? read(&(inode)->i_rwsem, count.counter) & RWSEM_WRITER_LOCKED                    \
		 : read(AS(rw_semaphore___rt, &(inode)->i_rwsem), rwbase.readers.counter) ==       \
			   RT_WRITER_BIAS)
