/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A compiled policy: one run of 32-bit words, which the kernel holds in pages. Offsets count words,
 * and every record is aligned to its own size so that none crosses a page.
 */
#pragma once

#include <linux/types.h>

#define TABLE_PAGE_WORDS 1024
#define WORDS_OF(type) (sizeof(type) / sizeof(__u32))

enum right {
	RIGHT_READ = 1 << 0,
	RIGHT_WRITE = 1 << 1,
	RIGHT_SOCKET = 1 << 2,
	RIGHT_PROTECT = 1 << 3,
	RIGHT_DENY = 1 << 4,
	RIGHT_HIDE = 1 << 5,
	/* A folder such as /tmp, whose entries belong to the sandbox that made them. */
	RIGHT_SHARED = 1 << 6,
	/* On the way to a restricted path: a symlink here would redirect it. */
	RIGHT_WAYPOINT = 1 << 7,
	/* Running a program, beyond reading it: on the allow-list, or on the deny-list. */
	RIGHT_EXEC = 1 << 8,
	RIGHT_NO_EXEC = 1 << 9,
	/* Only regular files and folders may be made or moved here. */
	RIGHT_NO_SPECIAL = 1 << 10,
	/* May be removed, but made or changed only in a folder that the sandbox made. */
	RIGHT_UNLESS_MADE = 1 << 11,
	/* The daemon is told when this path is made or written; of links, when one is made here. */
	RIGHT_REPORT = 1 << 12,
	RIGHT_REPORT_LINKS = 1 << 13,
	/* A file with other names keeps its content. A need has it for a change to such a file. */
	RIGHT_LINKED = 1 << 14,
	RIGHT_ALL = 0xffff,
};

/* Never in a table. Beside RIGHT_WRITE in a need, it says that the name is only being removed. */
#define NEED_REMOVAL (1 << 15)

#define RESTRICTIONS (RIGHT_PROTECT | RIGHT_DENY | RIGHT_HIDE)
/* A symlink on the way to any of these would get round it. */
#define ALL_RESTRICTIONS (RESTRICTIONS | RIGHT_NO_SPECIAL | RIGHT_UNLESS_MADE)
#define REPORTS (RIGHT_REPORT | RIGHT_REPORT_LINKS)
#define GRANTED_RIGHTS (RIGHT_READ | RIGHT_WRITE | RIGHT_SOCKET | RIGHT_EXEC)

#define CELL_SYMBOL_BITS 9
#define DOT_RIGHTS_ALL ((1U << CELL_SYMBOL_BITS) - 1)

/*
 * Where a path has got to. Literal paths live in a trie and patterns in an automaton; a name that
 * leaves the trie takes the automaton's answer. Two folders with the same state and branch give
 * the same rights to everything beneath them.
 */
struct cursor {
	__u16 state;
	__u16 as_folder; /* this path's rights */
	__u16 as_file;
	__u16 varies; /* the rights that differ from as_folder somewhere beneath */
	__u32 branch : 32 - CELL_SYMBOL_BITS; /* 0 once off the trie */
	/* Of the lowest rights, those in which an entry differs only if its INITIAL_BIT() is the
	 * dot's. Beside dense rows, none. */
	__u32 dot_rights : CELL_SYMBOL_BITS;
	union {
		/* In a table: an entry whose INITIAL_BIT() is set has the rights in as_folder,
		 * and perhaps RIGHT_WAYPOINT. */
		__u32 plain_initials;
		__u32 overflows; /* in a result: a hash of the overflow tables' states and branches
				  */
	};
};
_Static_assert(sizeof(struct cursor) == 16, "a record's size is its alignment");

/* Of a name's first byte. The dot, which starts most rules' names, shares it with no letter. */
#define INITIAL_BIT(byte) ((byte) == '.' ? 1U : 1U << ((byte) % 32))

/* On a next state: the rest of the name cannot change it. */
#define STATE_SETTLED 0x8000

/*
 * The automaton has a row for each state. A dense one, the only kind in format 1, is the cursor for
 * a name that ends there, then one 16-bit next state for each class of bytes.
 */
enum row_kind {
	ROWS_SPARSE,
	ROWS_DENSE,
};

struct sparse_row {
	__u16 otherwise; /* the next state for a class without a cell */
	__u16 place;     /* for a name that ends here; perhaps with ROW_DECIDED */
	__u32 cells; /* its only cell, or with ROW_BRANCHES a branch, whose symbols are classes */
};

/* The rest of the name can change no right but RIGHT_WAYPOINT. */
#define ROW_DECIDED 0x8000
#define ROW_BRANCHES 0x80000000U

/*
 * A trie branch is an offset into the cells, unique to it. Adding a symbol gives the cell that
 * holds that symbol plus one, and above it the next branch or, for END_OF_NAME, a place's index.
 */
#define END_OF_NAME 256

enum filesystem_flag {
	/* Its names fold case or its dentries need not lead to the root, so names prove nothing. */
	FILESYSTEM_OPAQUE = 1 << 0,
	/* Its paths are those on the server. */
	FILESYSTEM_NFS = 1 << 1,
};

/* NFS gives such a name to a file that is removed while in use, so it could be any. */
#define NFS_REMOVED_PREFIX ".nfs"

#define FILESYSTEM_PROBES 4

struct table_filesystem {
	struct cursor root;
	__u32 device; /* 0 in an empty slot */
	__u32 flags;
	__u64 serial; /* device numbers are reused; this must equal the `filesystems` map's */
};
_Static_assert(sizeof(struct table_filesystem) == 32, "a record's size is its alignment");

struct table_list {
	__u32 at;
	__u32 count;
};

enum port_verdict {
	PORT_ALLOW = 1 << 0,
	PORT_DENY = 1 << 1,
};

/* Holds from `first` up to the next span's. A list of spans is sorted and starts at zero. */
struct table_span {
	__u32 first[4]; /* an address or a port, most significant word first, in host order */
	struct table_list ports; /* of an address */
	__u32 verdict;           /* of a port */
	__u32 unused;
};
_Static_assert(sizeof(struct table_span) == 32, "a record's size is its alignment");

/*
 * A table is a chain of stages, each starting a page with this header. The first that has not
 * expired holds, so that grants and sandboxes end on time without the daemon.
 */
#define TABLE_STAGES 4

/*
 * Restricting patterns that would blow one automaton up are split off into overflow tables: tables
 * of paths alone, each with a header of its own, whose restrictions add to those of their stage.
 */
#define TABLE_OVERFLOWS 32

/* Who audits: only a ceiling on trial, or the sandbox's own policy. */
#define AUDIT_TRIAL 1
#define AUDIT_OWN 2

/*
 * Where some layers only audit and others enforce, as a ceiling does, the latter are compiled once
 * more into an enforced table, and audit mode lets through only what that allows. It is searched as
 * an overflow table, after its own overflow tables and before any other.
 */

struct table_header {
	__u64 serial;    /* differs for every stage and upload */
	__u64 expires;   /* CLOCK_BOOTTIME in nanoseconds, or 0 */
	__u32 next_page; /* of the next stage; after the last, 0, and nothing is allowed */
	__u32 exec_need; /* what the `exec` rules ask of a program; 0 if there are none */
	__u32 audit;     /* 0 if every layer enforces */
	/* A user namespace, besides the first, whose overlay mounts were made outside the sandbox.
	 */
	__u32 mounter_namespace;
	__u32 rows_at, row_words; /* the latter is 0 for sparse rows */
	__u32 cells_at, places_at;
	__u32 filesystems_at, filesystem_mask;
	struct table_list ipv4, ipv6, listen;
	/* Starting points for what has no mount on the host. */
	struct cursor proc, sys, mqueue, abstract;
	__u8 byte_class[256];
	__u32 overflow_count;
	__u32 enforced_page; /* in the stage and in the enforced table itself; otherwise 0 */
	__u16 overflow_pages[TABLE_OVERFLOWS];
};
_Static_assert(sizeof(struct table_header) == 88 + 4 * 16 + 256 + 2 * TABLE_OVERFLOWS,
	       "no padding");

/* IPv4 is held as ::ffff:a.b.c.d. */
struct endpoint {
	__u32 address[4]; /* network order */
	__u32 port;       /* host order */
};
