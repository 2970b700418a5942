/* /etc/cgfence/cgfenced.yaml, which need not exist. */
#pragma once

#include <stdint.h>

#include "monitor/settings.h"
#include "util/error.h"
#include "util/strlist.h"

struct daemon_settings {
	char *proxy; /* a name or an address, or NULL */
	uint16_t proxy_port;
	char *proxy_login; /* "USER:PASSWORD", or NULL */
	struct strlist no_proxy;
	char *ca_file;
	uint32_t address_grace; /* seconds */
	struct monitor_settings monitor;
};

/* `ret` needs daemon_settings_done() after a failure too. */
int daemon_settings_read(const char *path, struct daemon_settings *ret, struct error *error);
void daemon_settings_done(struct daemon_settings *settings);
