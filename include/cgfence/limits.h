/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Every limit a user can meet. docs/limits.md states the same numbers. */
#pragma once

#include "cgfence/network_limits.h"

#define LIMIT_SANDBOXES 4096
#define LIMIT_SANDBOXES_PER_USER 1024
/* Sandboxes within one another, not counting the outermost, and how many one may hold in all. */
#define LIMIT_NESTING 4
#define LIMIT_NESTED_SANDBOXES 64
#define LIMIT_GRANTS 256
#define LIMIT_NAME_BYTES 63
#define LIMIT_PURPOSE_BYTES 1024

#define LIMIT_POLICY_BYTES (1 << 20)
#define LIMIT_POLICY_NESTING 16
#define LIMIT_POLICY_FILES 64
/* A policy may bring this many of its own; the margin holds `base` and the targets of links. */
#define LIMIT_PATH_RULES 10000
#define LIMIT_PATTERN_RULES 200
#define LIMIT_LEFT_OUT_BYTES 1024
#define LIMIT_RESOLVED_PATH_RULES 24000
#define LIMIT_RESOLVED_PATTERNS 2000
#define LIMIT_DESTINATIONS 10000
/* A destination is up to two ranges on two runs of ports. */
#define LIMIT_RESOLVED_ADDRESS_RULES (4 * LIMIT_DESTINATIONS)
#define LIMIT_RESOLVED_HOST_RULES (2 * LIMIT_DESTINATIONS)
/* In each of one rule's `methods`, `paths` and `push`. */
#define LIMIT_REQUEST_PATTERNS 256
#define LIMIT_ENGINE_CLIENTS 256
#define LIMIT_ENGINE_JSON_BYTES (1 << 20)
#define LIMIT_ENGINE_ARCHIVE_BYTES (8ULL << 30)
#define LIMIT_SECRET_HOSTS 256
#define LIMIT_SECRET_BYTES 8192
/* In each list of `ssh` and `gpg`; the margin holds the remotes. */
#define LIMIT_SIGNING_RULES 256
#define LIMIT_RESOLVED_SIGNING_RULES 2048
#define LIMIT_SIGNING_NAME_BYTES 255
#define LIMIT_REMOTES 32
#define LIMIT_SIGNER_CLIENTS 64
#define LIMIT_SIGNER_MESSAGE_BYTES (1 << 20)
#define LIMIT_KNOWN_HOSTS_BYTES (16 << 20)
#define LIMIT_ENV_RULES 1000
#define LIMIT_CACHES 100
/* For `env.from`. A file has at most LIMIT_ENV_RULES assignments. */
#define LIMIT_ENV_FILES 16
#define LIMIT_ENV_FILE_BYTES (256 << 10)
#define LIMIT_ENV_VALUE_BYTES (64 << 10)
#define LIMIT_QUIET_RULES 500
#define LIMIT_ARGS 256
#define LIMIT_MEMORY_BYTES (1ULL << 50)
#define LIMIT_PIDS 4194304
#define LIMIT_CPUS 8192
#define LIMIT_HISTORY_ENTRIES 32768
/* What is protected one by one, for each budget of the survey. */
#define LIMIT_GIT_SUBMODULES 500
#define LIMIT_GIT_WORKTREES 250
#define LIMIT_GIT_STRAYS 50
#define LIMIT_GIT_HOOK_TOPS 16
#define LIMIT_SCRIPTS 1000
/* For `unless_committed`: all files that are compared, one's path, and all indexes. */
#define LIMIT_COMMITTED_FILES 128
#define LIMIT_COMMITTED_BYTES (1 << 20)
#define LIMIT_COMMITTED_PATH_BYTES 1024
#define LIMIT_COMMITTED_INDEX_BYTES (32 << 20)
#define LIMIT_REASON_BYTES 1024
#define LIMIT_POLICY_NAME_BYTES 255
#define LIMIT_PATH_BYTES 4096
#define LIMIT_PATH_DEPTH 512

#define LIMIT_BUNDLE_BYTES (1 << 20)
#define LIMIT_BUNDLE_POLICIES 64
#define LIMIT_BUNDLE_KEYS 16
/* For a bundle, and again for its signature. */
#define LIMIT_FETCH_SECONDS 25
/* In each `require` list. */
#define LIMIT_REQUIRED_PROGRAMS 100

#define LIMIT_MOUNTS 8192
#define LIMIT_PATTERN_STATES 30000
#define LIMIT_TABLE_BYTES (32 << 20)
#define LIMIT_TABLE_BYTES_PER_SANDBOX (96 << 20)
#define LIMIT_TABLE_BYTES_PER_USER (256 << 20)

/*
 * Entries at the top of /tmp and /dev/shm, terminals, SysV objects and keys: of an outermost
 * sandbox with all that are nested in it, of a user, and of the machine.
 */
#define LIMIT_INODES_LISTED 256
#define LIMIT_OWNED_OBJECTS 32768
#define LIMIT_OWNED_OBJECTS_PER_USER 40960
#define LIMIT_OWNED_OBJECTS_IN_ALL 98304
/* An outermost sandbox may own this many, whatever the others own. */
#define LIMIT_OWNED_OBJECTS_RESERVED 8

/* What a sandbox leaves: the paths that are kept track of, and how many its `stop` event lists. */
#define LIMIT_LEFT_PATHS 4096
#define LIMIT_LEFT_BYTES (256 << 10)
#define LIMIT_LEFT_LISTED 100
#define LIMIT_LEFT_LISTED_BYTES (16 << 10)
#define LIMIT_LEFT_SECONDS 10

/* Of a copy of a workspace. */
#define LIMIT_COPY_DEPTH 400
#define LIMIT_COPY_MOVED_REFS 1000
#define LIMIT_COPY_LISTED_COMMITS 10000
#define LIMIT_PATCH_FILE_BYTES (64 << 20)

/* Checked writes: one file, one config, and what one git command can have undone. */
#define LIMIT_CHECKED_BYTES (16 << 20)
#define LIMIT_CHECKED_SETTINGS 5000
#define LIMIT_UNDO_BYTES (256 << 20)
#define LIMIT_CHECKED_REPOSITORIES 64
#define LIMIT_BROKER_CLIENTS 32
/* New checkouts, and protected files in them, that exist at one time. */
#define LIMIT_FOLLOWED_FILES 3000
/* Where the user's content is looked for: behind the refs, and refs that sandboxes moved. */
#define LIMIT_SEARCHED_COMMITS 20000
#define LIMIT_EARLIER_TIPS 256
#define LIMIT_RECORD_BYTES (8 << 20)
/* Changes that wait for approval. The size is that of the old and the new content together. */
#define LIMIT_HELD_CHANGES 200
#define LIMIT_HELD_BYTES (2 << 20)
#define LIMIT_HELD_DAYS 7

/* Of one helper that compiles, resolves or fetches, from its turn. */
#define LIMIT_JOB_SECONDS 60
/* For nested sandboxes to follow a change above them. */
#define LIMIT_FOLLOW_SECONDS 20
#define LIMIT_MESSAGE_BYTES (16 << 20)
#define LIMIT_CONNECTIONS_PER_USER 1280
#define LIMIT_CONNECTIONS_PER_SANDBOX 80
#define LIMIT_BUFFERED_BYTES_PER_USER (64 << 20)
#define LIMIT_LOG_FILE_BYTES (64 << 20)
#define LIMIT_LOG_LEAST_BYTES (1 << 20)
#define LIMIT_LOG_BYTES (16LL << 30)
#define LIMIT_LOG_FINDINGS 100
#define LIMIT_SINKS 8
#define LIMIT_SETTING_SECONDS 86400
#define LIMIT_PROXY_EXEMPTIONS 200
#define LIMIT_METRIC_POLICIES 32
