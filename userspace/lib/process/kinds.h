/* The programs that cgfenced starts. docs/architecture.md says what each may touch. */
#pragma once

enum helper_kind {
	HELPER_ACCOUNTS,
	HELPER_AUTHORITY,
	HELPER_CEILING,
	HELPER_COMPILE,
	HELPER_EXPLAIN,
	HELPER_FETCH,
	HELPER_GATEWAY,
	HELPER_GZIP,
	HELPER_LEFT,
	HELPER_METRICS,
	HELPER_MONITOR,
	HELPER_NOTICE,
	HELPER_PREFLIGHT,
	HELPER_SETTINGS,
	HELPER_SINK,
	HELPER_KIND_COUNT,
};

#define HELPER_SOCKET_FD 3
#define HELPER_FIRST_FD 4
#define HELPER_SECOND_FD 5
#define HELPER_PROGRAM_FD 6
/* The name by which each is executed. */
#define HELPER_PROGRAM_PATH "/proc/self/fd/6"

static inline const char *helper_name(enum helper_kind kind)
{
	static const char *const names[HELPER_KIND_COUNT] = {
		[HELPER_ACCOUNTS] = "cgfence-accounts", [HELPER_AUTHORITY] = "cgfence-authority",
		[HELPER_CEILING] = "cgfence-ceiling",   [HELPER_COMPILE] = "cgfence-compile",
		[HELPER_EXPLAIN] = "cgfence-explain",   [HELPER_FETCH] = "cgfence-fetch",
		[HELPER_GATEWAY] = "cgfence-gateway",   [HELPER_GZIP] = "cgfence-gzip",
		[HELPER_LEFT] = "cgfence-left",         [HELPER_METRICS] = "cgfence-metrics",
		[HELPER_MONITOR] = "cgfence-monitor",   [HELPER_PREFLIGHT] = "cgfence-preflight",
		[HELPER_NOTICE] = "cgfence-notice",     [HELPER_SETTINGS] = "cgfence-settings",
		[HELPER_SINK] = "cgfence-sink",
	};

	return names[kind];
}
