/* Calls to systemd. None waits for its answer. */
#pragma once

#include <systemd/sd-bus.h>

#include "cgfenced/core/events.h"
#include "cgfenced/systemd/units.h"

#define SYSTEMD_BUS_INTERFACE "org.freedesktop.systemd1.Manager"
#define AUTO_BUS_MESSAGE AUTO(sd_bus_message_unrefp)

/*
 * Each call has a connection of its own, which the caller closes: one that stayed open would wake
 * the daemon for every change of every unit.
 */
int systemd_bus_begin_call(const char *method, sd_bus **ret_bus, sd_bus_message **ret_call);
int systemd_bus_add_limit(sd_bus_message *call, enum unit_limit limit, uint64_t value);
/* Hands systemd the limits of a sandbox attached to a unit, or its next reload would lift them. */
void systemd_bus_keep_limits(const struct sandbox *sandbox, const struct limits *limits);
