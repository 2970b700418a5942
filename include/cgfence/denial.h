/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel writes to the ring buffer for each refusal. Append to the enums; never renumber.
 */
#pragma once

#include "cgfence/limits.h"
#include "cgfence/table.h"

enum op {
	OP_READ,
	OP_WRITE,
	OP_CREATE,
	OP_DELETE,
	OP_RENAME,
	OP_LINK,
	OP_ATTR,
	OP_EXEC,
	OP_CONNECT,
	OP_SEND,
	OP_LISTEN,
	OP_SIGNAL,
	OP_TRACE,
	OP_MOUNT,
	OP_PRIVILEGE,
	OP_COUNT,
};

enum cause {
	CAUSE_RULES,
	CAUSE_CHANGES_RIGHTS,
	CAUSE_OUTSIDERS_SERVICE,
	CAUSE_NOT_LISTENING,
	/* The path cannot be judged. */
	CAUSE_UNKNOWN_FILESYSTEM,
	CAUSE_OPAQUE_NAMES,
	CAUSE_TOO_DEEP,
	CAUSE_UNSTABLE,
	CAUSE_EXPIRED,
	CAUSE_QUIC,
	CAUSE_UNCONFINED, /* by `require`; the text is the path as given, the other part the file */
	CAUSE_REPORTED,   /* no refusal: a change under a `report` rule, or the move of a folder */
	/* From here on no policy has a say, and audit mode does not relax them. */
	CAUSE_FIRST_ABSOLUTE = 32,
	CAUSE_KERNEL_FILES = CAUSE_FIRST_ABSOLUTE,
	CAUSE_CONTROL_SOCKET,
	CAUSE_OUTSIDERS_PROCESS,
	CAUSE_OUTSIDERS_IPC,
	CAUSE_OUTSIDERS_KEY,
	CAUSE_OUTSIDERS_PORT,
	CAUSE_OWNS_TOO_MUCH,
	CAUSE_SOCKET_KIND,
	CAUSE_SOCKET_OPTION,
	CAUSE_ROUTING_HEADER,
	CAUSE_FILESYSTEM_KIND,
	CAUSE_DEVICE_NODE,
	CAUSE_SUBVOLUME,
	CAUSE_TERMINAL_INPUT,
	CAUSE_ASYNC_SIGNAL,
	CAUSE_LEAVES_CGROUP,
	CAUSE_GAINS_PRIVILEGE,
	CAUSE_CAPABILITY,
	CAUSE_BPF,
	CAUSE_PERF,
	CAUSE_BORROWED_CREDENTIALS,
	CAUSE_KEY_UPCALL,
	CAUSE_SERVICE_MANAGER,
	CAUSE_DELEGATION,
	CAUSE_OUTSIDERS_NAMESPACE,
	CAUSE_USER_OWNS_TOO_MUCH,
	CAUSE_MACHINE_OWNS_TOO_MUCH,
	CAUSE_SET_ID,
	CAUSE_FOREIGN_DESCRIPTOR,
};

enum target_kind {
	TARGET_NONE,
	TARGET_PATH,
	TARGET_ENDPOINT,
	TARGET_TEXT, /* an abstract socket's name, a filesystem's type */
	TARGET_NUMBER,
};

/* What was tried, and why it is refused. */
struct refusal {
	__u8 op;
	__u8 cause;
	__u8 target_kind;
	__u8 is_folder;
	__u16 rights; /* of a path, and what was needed of them */
	__u16 need;
	__u32 number; /* a pid, a capability, a local port: what the cause implies */
	union {
		struct endpoint endpoint;
		struct {
			__u32 device; /* of its devpts, or 0 */
			__u32 number;
		} terminal; /* the caller's, with CAUSE_UNCONFINED */
	};
};
_Static_assert(sizeof(struct refusal) == 32, "padding would enter the signature");

/* Its names stand in the record's text from the last to the first, each followed by a NUL. */
struct denial_path {
	__u32 device;
	__u16 length;
	__u16 whole; /* the names reach the filesystem's root */
};

enum denial_part {
	PART_TARGET,
	PART_OTHER, /* the other end of a move or link */
	PART_EXE,
	PART_COUNT,
};

#define NO_REPEAT_SLOT 0xffff
#define DENIAL_TEXT_BYTES 16384

/* Followed by its text: the parts, one after another. */
struct denial {
	__u64 boot_time; /* CLOCK_BOOTTIME, in nanoseconds */
	__u32 handle;
	__u32 signature;
	__u32 repeat_slot; /* where the kernel counts its repeats */
	__u32 pid;
	char comm[16];
	/* The signature covers everything from here on. */
	__u32 uid;
	__u32 audited; /* it was let through */
	struct refusal refusal;
	struct denial_path parts[PART_COUNT];
};
_Static_assert(sizeof(struct denial) == 40 + 8 + 32 + 8 * PART_COUNT, "no padding");
