/* Looks names up as the host would: /etc/hosts, then the servers of the current resolv.conf. */
#pragma once

#include <event2/event.h>

#include "base/strlist.h"
#include "gateway/dns/dns.h"
#include "ip/hosts_file.h"

struct servers;

struct upstream {
	struct event_base *base;
	bool impatient; /* a proxy can stand in, and DNS may be filtered away */
	size_t pending;
	struct strlist search; /* the domains that clients append to a name */
	struct hosts_file hosts;
	struct stat configuration;
	struct servers *servers;
};

/* Takes the answer over. It is called exactly once, perhaps before upstream_ask() returns. */
typedef void answer_handler(void *context, struct dns_answer answer);

/* Follows a change of resolv.conf. */
void upstream_refresh(struct upstream *upstream);
void upstream_ask(struct upstream *upstream, const char *name, ldns_rr_type type,
		  answer_handler *handler, void *context);
