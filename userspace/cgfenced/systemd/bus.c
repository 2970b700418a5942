#include "cgfenced/systemd/bus.h"

#include <systemd/sd-daemon.h>

/* As for systemctl: it is there from the start of the boot, and needs no message bus. */
#define SYSTEMD_BUS_ADDRESS "unix:path=/run/systemd/private"
#define MICROSECONDS_A_PERCENT 10000

int systemd_bus_begin_call(const char *method, sd_bus **ret_bus, sd_bus_message **ret_call)
{
	AUTO(sd_bus_close_unrefp) sd_bus *bus = NULL;

	RETURN_ON_ERROR(sd_bus_new(&bus));
	RETURN_ON_ERROR(sd_bus_set_address(bus, SYSTEMD_BUS_ADDRESS));
	/* Otherwise the daemon's exit would wait for systemd to read. */
	RETURN_ON_ERROR(sd_bus_set_close_on_exit(bus, false));
	RETURN_ON_ERROR(sd_bus_start(bus));
	RETURN_ON_ERROR(sd_bus_attach_event(bus, main_loop(), SD_EVENT_PRIORITY_NORMAL));
	RETURN_ON_ERROR(sd_bus_message_new_method_call(bus, ret_call, "org.freedesktop.systemd1",
						       "/org/freedesktop/systemd1",
						       SYSTEMD_BUS_INTERFACE, method));
	*ret_bus = TAKE(bus);
	return 0;
}

int systemd_bus_add_limit(sd_bus_message *call, enum unit_limit limit, uint64_t value)
{
	return sd_bus_message_append(call, "(sv)", unit_limit_property(limit), "t", value);
}

static void report_loose_limits(struct daemon *daemon, const char *reason)
{
	publish_health(daemon, NULL, false,
		       "systemd did not take the limits of an attached unit, and may lift them: "
		       "%s. Set them in the unit.",
		       reason);
}

static int on_limits_taken(sd_bus_message *reply, void *daemon, UNUSED sd_bus_error *unused)
{
	const sd_bus_error *refusal = sd_bus_message_get_error(reply);

	if (refusal)
		report_loose_limits(daemon, refusal->message ?: refusal->name);
	sd_bus_close_unref(sd_bus_message_get_bus(reply));
	return 1;
}

static int add_limits(sd_bus_message *call, const char *unit, const struct limits *limits)
{
	const uint64_t values[UNIT_LIMIT_COUNT] = {
		[UNIT_MEMORY] = limits->memory,
		[UNIT_TASKS] = limits->pids,
		[UNIT_CPU] = limits->cpu_percent * MICROSECONDS_A_PERCENT,
	};

	RETURN_ON_ERROR(sd_bus_message_append(call, "sb", unit, true));
	RETURN_ON_ERROR(sd_bus_message_open_container(call, 'a', "(sv)"));
	for (enum unit_limit limit = 0; limit < UNIT_LIMIT_COUNT; limit++)
		if (values[limit == UNIT_SWAP ? UNIT_MEMORY : limit])
			RETURN_ON_ERROR(systemd_bus_add_limit(call, limit, values[limit]));
	return sd_bus_message_close_container(call);
}

void systemd_bus_keep_limits(const struct sandbox *sandbox, const struct limits *limits)
{
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(sandbox->cgroup_path);
	AUTO_BUS_MESSAGE sd_bus_message *call = NULL;
	sd_bus *bus = NULL;

	if (!(limits->memory || limits->pids || limits->cpu_percent) || sd_booted() <= 0 ||
	    place.foreign || (place.unit && sandbox->cgroup_path[place.unit_length]))
		return;
	int result = systemd_bus_begin_call("SetUnitProperties", &bus, &call);
	if (result >= 0)
		result = add_limits(call, place.unit ?: place.slice, limits);
	if (result >= 0)
		result = sd_bus_call_async(bus, NULL, call, on_limits_taken, sandbox->daemon, 0);
	if (result < 0) {
		sd_bus_close_unref(bus);
		report_loose_limits(sandbox->daemon, strerror(-result));
	}
}
