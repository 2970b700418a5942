/* Starts and feeds cgfence-sink and cgfence-metrics. What they report goes to cgfence-monitor. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfenced/monitor/parts.h"
#include "cgfenced/settings/sink_files.h"
#include "ip/address.h"

#define BACKLOG 64
#define PROBLEM_BYTES 300
#define POSITION_BYTES_MAX 4096

void monitor_tell(struct monitor *monitor, const char *op, struct message message)
{
	json_object_update_new(message.json,
			       json_pack("{ss sI}", "op", op, "seq", monitor->host.log->seq));
	helper_send(&monitor->helper, message);
}

static void tell(const struct worker *worker, const char *op, json_t *members)
{
	json_object_set_new(members, "id", json_integer(worker->id));
	monitor_tell(worker->monitor, op, (struct message){ .json = members });
}

/* The shutdown frees the port now, though the helper has yet to die. */
static void on_ended(void *context, int status, const char *how)
{
	struct worker *worker = context;

	if (worker->listener >= 0)
		shutdown(worker->listener, SHUT_RDWR);
	close_fd(&worker->listener);
	feed_close(&worker->feed);
	helper_stop(&worker->helper);
	tell(worker, "ended", json_pack("{si so}", "status", status, "how", json_from_bytes(how)));
}

/* Only short members are passed on, since they may have to wait in the daemon's memory. */
static int take_from_sink(void *context, const struct message *message)
{
	const struct worker *worker = context;
	const json_t *report = message->json;
	AUTO_FREE char *whole = json_to_bytes(json_object_get(report, "problem"));
	AUTO_FREE char *problem = whole ? xstrndup(whole, PROBLEM_BYTES) : NULL;

	tell(worker, "report",
	     json_pack("{sI sI so sI sI}", "through", json_get_integer(report, "through"),
		       "handled", json_get_integer(report, "handled"), "problem",
		       json_from_bytes(problem), "wait", json_get_integer(report, "wait"), "fed",
		       worker->feed.replay.after));
	return 0;
}

/* It sends its counters to be kept, or else asks for the state. */
static int take_from_metrics(void *context, const struct message *message)
{
	const struct worker *worker = context;
	struct monitor *monitor = worker->monitor;
	json_t *counters = json_object_get(message->json, "counters");

	if (counters) {
		json_decref(monitor->counters);
		monitor->counters = json_incref(counters);
	} else {
		tell(worker, "state",
		     json_pack("{so}", "status", monitor->host.status(monitor->host.context, 0)));
	}
	return 0;
}

static int open_listener(const json_t *settings)
{
	struct address address;
	struct sockaddr_storage place;

	address_from_text(json_get_text(settings, "address"), &address);
	const socklen_t length =
		address_to_socket(&address, (uint16_t)json_get_integer(settings, "port"), &place);
	AUTO_CLOSE int fd = socket(place.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&place, length) < 0 || listen(fd, BACKLOG) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static int start_metrics(struct worker *worker, struct error *error)
{
	const struct monitor *monitor = worker->monitor;
	const json_int_t after =
		MAX(json_get_integer(monitor->counters, "seq"), monitor->first_counted - 1);
	json_auto_t *first = json_pack("{sI sO*}", "after", after, "counters", monitor->counters);

	worker->listener = open_listener(worker->settings);
	AUTO_CLOSE int lines = worker->listener < 0
				       ? worker->listener
				       : feed_open(&worker->feed, monitor->host.log, after, first);
	if (lines < 0)
		return fail(error, lines, "%s", strerror(-lines));
	const struct helper_options options = {
		HELPER_METRICS,    .fds = { worker->listener, lines }, .answers_pings = true,
		.context = worker, .take = take_from_metrics,          .ended = on_ended
	};
	return helper_start(&worker->helper, &options, error);
}

static int start_sink(struct worker *worker, json_int_t after, struct error *error)
{
	const struct event_log *log = worker->monitor->host.log;
	const json_int_t oldest =
		after + 1 < log->first ? MIN(event_log_oldest_seq(log), log->seq) : 0;
	json_auto_t *settings = sink_files_load(worker->settings, error);

	if (oldest > after + 1)
		tell(worker, "skip", json_pack("{sI}", "through", oldest - 1));
	if (!settings)
		return -EINVAL;
	json_object_set_new(settings, "failures", json_integer(worker->failures));
	AUTO_CLOSE int lines = feed_open(&worker->feed, log, MAX(after, oldest - 1), settings);
	if (lines < 0)
		return fail(error, lines, "cannot start cgfence-sink: %s", strerror(-lines));
	worker->feed.is_last = worker->monitor->is_stopping;
	const struct helper_options options = { HELPER_SINK, .fds = { lines }, .context = worker,
						.take = take_from_sink, .ended = on_ended };
	return helper_start(&worker->helper, &options, error);
}

void worker_start(struct worker *worker, json_int_t after)
{
	struct error error;

	if (!worker->helper.pid && (worker->is_metrics ? start_metrics(worker, &error)
						       : start_sink(worker, after, &error)) < 0)
		on_ended(worker, -EIO, error.text);
}

static void hand_over_position(const struct worker *worker)
{
	const char *folder = worker->monitor->host.state_folder;
	const char *name = json_get_text(worker->settings, "name");
	AUTO_FREE char *path = xasprintf("%s/%s.json", folder, name);
	struct message message = { 0 };
	const bool is_new =
		file_read(AT_FDCWD, path, POSITION_BYTES_MAX, &message.bytes) == -ENOENT;

	folder_make(folder, 0700);
	message.fds[0] = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	message.fd_count = message.fds[0] >= 0;
	const int code = errno;
	message.json = json_pack("{si sI sI ss ss sb sO*}", "errno", code, "oldest",
				 event_log_oldest_seq(worker->monitor->host.log), "id", worker->id,
				 "name", name, "path", path, "is_new", is_new, "backfill",
				 json_object_get(worker->settings, "backfill"));
	monitor_tell(worker->monitor, "sink", message);
}

struct worker *worker_new(struct monitor *monitor, json_t *settings)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	*worker = (struct worker){ monitor, ++monitor->workers_made, json_incref(settings),
				   text_equal(json_get_text(settings, "name"), METRICS_NAME),
				   .listener = -1 };
	if (!worker->is_metrics)
		hand_over_position(worker);
	worker_reconfigure(worker, settings);
	return worker;
}

void worker_reconfigure(struct worker *worker, json_t *settings)
{
	json_auto_t *old = worker->settings;

	if (worker->helper.pid && !json_equal(old, settings))
		on_ended(worker, 0, NULL);
	worker->settings = json_incref(settings);
	if (!worker->is_metrics) {
		tell(worker, "reload", json_object());
	} else if (!worker->helper.pid) {
		tell(worker, "metrics", json_copy(settings));
		worker_start(worker, 0);
	}
}

void worker_free(struct worker *worker)
{
	tell(worker, "drop", json_object());
	on_ended(worker, 0, NULL);
	json_decref(worker->settings);
	free(worker);
}
