/*
 * cgfenced's log and monitoring without the kernel. Usage: monitor-driver FOLDER
 *
 * FOLDER holds cgfenced.yaml, and gets log/ and sinks/. Each line of input is a JSON object with
 * `event` and `times`, `signs` or `reload`; the answer is the newest `seq`, or an error's text.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cgfenced/monitor/monitor.h"
#include "cgfenced/settings/settings.h"
#include "eventlog/event.h"

static struct event_log the_log;
static struct monitor *monitor;
static struct vital_signs signs = { .enforcing = true, .gateway_up = true };

static void publish(void *unused, json_t *event)
{
	(void)unused;
	free(event_log_append(&the_log, event));
	monitor_notice(monitor, event);
	json_decref(event);
}

static struct vital_signs examine(void *unused)
{
	(void)unused;
	return signs;
}

static int configure(sd_event *loop, struct error *error)
{
	AUTO(daemon_settings_done) struct daemon_settings settings = { 0 };

	if (daemon_settings_read("cgfenced.yaml", &settings, error) < 0 ||
	    (!monitor && event_log_open(&the_log, "log",
					monitor_settings_log_size(&settings.monitor), error) < 0))
		return -1;
	if (!monitor)
		monitor = monitor_new(&(struct monitor_host){
			loop, &the_log, "sinks", .publish = publish, .examine = examine });
	monitor_configure(monitor, &settings.monitor);
	return 0;
}

static int on_command(sd_event_source *source, int fd, uint32_t events, void *loop)
{
	AUTO_FREE char *line = NULL;
	struct error error;

	(void)source, (void)fd, (void)events;
	if (getline(&line, &(size_t){ 0 }, stdin) < 0)
		return sd_event_exit(loop, 0);
	json_auto_t *command = json_loads(line, 0, NULL);
	const json_t *new_signs = json_object_get(command, "signs");
	for (json_int_t i = 0; i < json_get_integer(command, "times"); i++) {
		json_t *event = event_create("", NULL, NULL);

		json_object_update(event, json_object_get(command, "event"));
		publish(NULL, event);
	}
	if (new_signs)
		signs = (struct vital_signs){ json_get_integer(new_signs, "enforcing"),
					      json_get_integer(new_signs, "gateway_up"),
					      (size_t)json_get_integer(new_signs, "enforce"),
					      (size_t)json_get_integer(new_signs, "audit"),
					      (uint64_t)json_get_integer(new_signs, "serial") };
	if (json_object_get(command, "reload") && configure(loop, &error) < 0)
		puts(error.text);
	else
		printf("%lld\n", the_log.seq);
	return fflush(stdout);
}

int main(int count, char **arguments)
{
	sd_event *loop = NULL;
	struct error error = { "no folder" };

	signal(SIGPIPE, SIG_IGN);
	if (count != 2 || chdir(arguments[1]) < 0 || sd_event_new(&loop) < 0 ||
	    configure(loop, &error) < 0 ||
	    sd_event_add_io(loop, NULL, STDIN_FILENO, EPOLLIN, on_command, loop) < 0) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_FAILURE;
	}
	const int result = sd_event_loop(loop);
	monitor_stop(&monitor);
	event_log_close(&the_log);
	sd_event_unref(loop);
	return result;
}
