#include "monitor/metrics.h"

#include "base/deadline.h"
#include "ip/address.h"
#include "monitor/daemon.h"

#define SETTLED_MS 10000

void metrics_state_open(struct metrics_state *metrics, const json_t *message)
{
	struct address address = { 0 };

	metrics_state_done(metrics);
	address_from_text(json_get_text(message, "address") ?: "", &address);
	metrics->id = json_get_integer(message, "id");
	metrics->place =
		endpoint_format(address.bytes, (uint16_t)json_get_integer(message, "port"));
	metrics->settled = deadline_in(SETTLED_MS);
}

void metrics_state_take_end(struct metrics_state *metrics, const json_t *message)
{
	AUTO_FREE char *how = json_to_bytes(json_object_get(message, "how"));

	if (!how)
		return;
	if (deadline_left(metrics->settled) == 0)
		metrics->failures_in_a_row = 0;
	if (++metrics->failures_in_a_row == 1)
		order_health(false, NULL, "Cannot serve metrics on %s: %s. Trying again.",
			     metrics->place, how);
	metrics->retry = deadline_in(pause_after_failures(metrics->failures_in_a_row));
}

int64_t metrics_state_advance(struct metrics_state *metrics)
{
	if (metrics->retry && deadline_left(metrics->retry) == 0) {
		metrics->retry = 0;
		metrics->settled = deadline_in(SETTLED_MS);
		order_send(json_pack("{ss sI}", "op", "start", "id", metrics->id));
	}
	return metrics->retry ?: DEADLINE_NEVER;
}

void metrics_state_done(struct metrics_state *metrics)
{
	free(metrics->place);
	*metrics = (struct metrics_state){ 0 };
}
