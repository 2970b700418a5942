/* /etc/cgfence/cgfenced.yaml, which need not exist. cgfence-settings parses it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"

/* The keys `log`, `sinks`, `heartbeat` and `metrics`. */
struct monitor_settings {
	off_t log_size;
	json_int_t heartbeat; /* seconds; 0 without sinks */
	/* For each an object with its keys as written, but for `url`, which also gives `scheme`,
	 * `host` and `port`. `name` is always there. */
	json_t *sinks;
	json_t *metrics; /* `name`, `address` and `port`; or NULL */
};

struct daemon_settings {
	/* For the helpers that connect: `proxy`, `proxy_port`, `proxy_login`, `no_proxy`,
	 * `ca_file`. */
	json_t *network;
	json_t *require; /* a list of texts, or NULL */
	json_t *bundle;  /* `url`, `keys`, `interval` in seconds and perhaps `ca_file`; or NULL */
	uint32_t address_grace; /* seconds */
	struct monitor_settings monitor;
};

/* Reads the file. `*ret` is the input for a job of HELPER_SETTINGS, or NULL if there is no file. */
int settings_question(const char *path, json_t **ret, struct error *error);
/*
 * Checks that job's answer; NULL gives the defaults. `ret` needs daemon_settings_done() after a
 * failure too.
 */
int settings_take(const json_t *answer, struct daemon_settings *ret, struct error *error);
/* Both, through job_run(). */
int daemon_settings_read(const char *path, struct daemon_settings *ret, struct error *error);
void daemon_settings_done(struct daemon_settings *settings);
