/* The keys `log`, `sinks` and `metrics` of cgfenced.yaml. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"

struct key;
struct node;
struct parser;

/* All zeroes is the default. */
struct monitor_settings {
	off_t log_size;
	/* For each an object with its keys as written, but for `url`, which also gives `scheme`,
	 * `host` and `port`. `name` is always there. */
	json_t *sinks;
	uint8_t metrics_address[16];
	uint16_t metrics_port; /* 0 for no metrics */
};

int monitor_settings_parse(struct parser *parser, const struct key *key, const struct node *value,
			   struct monitor_settings *settings);
off_t monitor_settings_log_size(const struct monitor_settings *settings);
void monitor_settings_done(struct monitor_settings *settings);

/* settings_sink.c */
int sink_settings_parse(struct parser *parser, const struct node *value, json_t *sinks);
/* A copy for cgfence-sink, which can open none of the files: their content is put in. */
int sink_settings_load(const json_t *sink, json_t **ret, struct error *error);
