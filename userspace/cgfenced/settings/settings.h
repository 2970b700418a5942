/* /etc/cgfence/cgfenced.yaml, which need not exist. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"
#include "cgfenced/settings/monitor.h"
#include "cgfenced/settings/settings_policy.h"

struct daemon_settings {
	char *proxy; /* a name or an address, or NULL */
	uint16_t proxy_port;
	char *proxy_login; /* "USER:PASSWORD", or NULL */
	struct strlist no_proxy;
	char *ca_file;
	struct strlist require;
	struct bundle_settings bundle;
	uint32_t address_grace; /* seconds */
	struct monitor_settings monitor;
};

/* `ret` needs daemon_settings_done() after a failure too. */
int daemon_settings_read(const char *path, struct daemon_settings *ret, struct error *error);
void daemon_settings_done(struct daemon_settings *settings);

/* For the files that read a part of it. */
struct daemon_settings *settings_of(struct parser *parser);
int parse_public_file(struct parser *parser, const struct key *key, const struct node *value,
		      char **ret);
int parse_seconds(struct parser *parser, const struct key *key, const struct node *value, int most,
		  uint32_t *ret);
