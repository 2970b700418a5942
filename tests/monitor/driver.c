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
#include "process/helper.h"

static struct event_log the_log;
static struct monitor *monitor;
static json_t *signs;

static void publish(void *unused, json_t *event)
{
	(void)unused;
	free(event_log_append(&the_log, event));
	monitor_notice(monitor);
	json_decref(event);
}

static json_t *status(void *unused, uid_t viewer)
{
	(void)unused, (void)viewer;
	json_t *members =
		json_pack("{sb sb ss?}", "enforcing", true, "gateway", true, "log_problem",
			  the_log.failure ? strerror(-the_log.failure) : NULL);
	json_object_update(members, signs);
	return members;
}

static int configure(struct error *error)
{
	AUTO(daemon_settings_done) struct daemon_settings settings = { 0 };

	if (daemon_settings_read("cgfenced.yaml", &settings, error) < 0 ||
	    (!monitor && event_log_open(&the_log, "log", settings.monitor.log_size, error) < 0))
		return -1;
	if (!monitor)
		monitor = monitor_new(&(struct monitor_host){ &the_log, "sinks", .publish = publish,
							      .status = status });
	monitor_configure(monitor, &settings.monitor);
	return 0;
}

/* Commands run outside the handler, since reading the settings runs the loop. */
static int on_input(sd_event_source *source, int fd, uint32_t events, void *has_input)
{
	(void)source, (void)fd, (void)events;
	*(bool *)has_input = true;
	return 0;
}

/* False at the end. */
static bool run_command(void)
{
	AUTO_FREE char *line = NULL;
	struct error error;

	if (getline(&line, &(size_t){ 0 }, stdin) < 0)
		return false;
	json_auto_t *command = json_loads(line, 0, NULL);
	json_t *new_signs = json_object_get(command, "signs");
	for (json_int_t i = 0; i < json_get_integer(command, "times"); i++) {
		json_t *event = event_create("", NULL, NULL);

		json_object_update(event, json_object_get(command, "event"));
		publish(NULL, event);
	}
	if (new_signs) {
		json_decref(signs);
		signs = json_incref(new_signs);
	}
	if (json_object_get(command, "reload") && configure(&error) < 0)
		puts(error.text);
	else
		printf("%lld\n", the_log.seq);
	return fflush(stdout) == 0;
}

int main(int count, char **arguments)
{
	sd_event_source *input = NULL;
	struct error error = { "no folder" };
	bool has_input = false;

	signal(SIGPIPE, SIG_IGN);
	helpers_prepare();
	if (count != 2 || chdir(arguments[1]) < 0 || configure(&error) < 0 ||
	    sd_event_add_io(main_loop(), &input, STDIN_FILENO, EPOLLIN, on_input, &has_input) < 0) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_FAILURE;
	}
	do {
		sd_event_source_set_enabled(input, SD_EVENT_ONESHOT);
		for (has_input = false; !has_input;)
			if (sd_event_run(main_loop(), UINT64_MAX) < 0)
				return EXIT_FAILURE;
	} while (run_command());
	monitor_stop(&monitor);
	event_log_close(&the_log);
	sd_event_source_unref(input);
	return EXIT_SUCCESS;
}
