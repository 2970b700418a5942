#include "monitor/daemon.h"

#include "base/backoff.h"
#include "base/random.h"
#include "process/kinds.h"
#include "process/message.h"

/* With the jitter, at most 1 and 64 seconds. */
#define FIRST_PAUSE_MS 800
#define LONGEST_PAUSE_MS 51200

void order_send(json_t *order)
{
	AUTO_MESSAGE struct message message = { .json = order };

	if (message_send(HELPER_SOCKET_FD, &message, 0) < 0)
		exit(EXIT_FAILURE);
}

void order_health(bool healthy, json_t *details, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	json_t *order = json_pack("{ss sb so}", "op", "health", "healthy", healthy, "message",
				  json_from_bytes(text));
	if (details)
		json_object_update_new(order, details);
	order_send(order);
}

int pause_after_failures(unsigned int failures)
{
	return (int)backoff_jitter(backoff_pause(FIRST_PAUSE_MS, LONGEST_PAUSE_MS, failures),
				   random_number());
}
