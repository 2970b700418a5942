/*
 * cgfence-notice: tells a user why `require` has refused a program, and what to type. It runs as
 * that user, and its input is the denial's event.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/major.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sentence.h"
#include "base/text.h"
#include "eventlog/event.h"
#include "process/job_main.h"

/* Later the user has gone on to other things, and the terminal's number may be another's. */
#define FRESH_SECONDS 30
#define BUS_PATIENCE_US 5000000

static bool is_fresh(const json_t *event)
{
	char limit[TIME_TEXT_BYTES];

	time_format(&(struct timespec){ time(NULL) - FRESH_SECONDS, 0 }, limit);
	return strcmp(json_get_text(event, "time") ?: "", limit) > 0;
}

/* The shell has printed its prompt by now, so this starts a new line. */
static bool write_on_terminal(const char *path, const char *why, const char *what)
{
	AUTO_FREE char *text = xasprintf("\r\ncgfence: %s\r\ncgfence: %s\r\n", why, what);
	struct stat status;

	if (!text_after(path, "/dev/pts/") || lstat(path, &status) < 0 ||
	    !S_ISCHR(status.st_mode) || major(status.st_rdev) != UNIX98_PTY_SLAVE_MAJOR)
		return false;
	AUTO_CLOSE int terminal =
		open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	return terminal >= 0 && fd_write_all(terminal, text, strlen(text)) == 0;
}

/* For a program that an editor or a launcher started. Servers read markup only in the body. */
static bool show_on_desktop(const char *why, const char *what)
{
	AUTO_FREE char *address = xasprintf("unix:path=/run/user/%u/bus", getuid());
	AUTO_FREE char *summary = xasprintf("%s %s", why, what);
	AUTO(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;

	return sd_bus_new(&bus) >= 0 && sd_bus_set_address(bus, address) >= 0 &&
	       sd_bus_set_bus_client(bus, true) >= 0 &&
	       sd_bus_set_method_call_timeout(bus, BUS_PATIENCE_US) >= 0 &&
	       sd_bus_start(bus) >= 0 &&
	       sd_bus_call_method(bus, "org.freedesktop.Notifications",
				  "/org/freedesktop/Notifications", "org.freedesktop.Notifications",
				  "Notify", NULL, NULL, "susssasa{sv}i", "cgfence", 0, "", summary,
				  "", 0, 0, -1) >= 0;
}

static int work(const json_t *event, UNUSED struct job_output *output, struct error *error)
{
	const char *hint = json_get_text(event, "hint");

	if (!hint || !text_equal(json_get_text(event, "verdict"), "denied") || !is_fresh(event))
		return 0;
	AUTO_FREE char *why = sentence_for_terminal(json_get_text(event, "message") ?: "");
	AUTO_FREE char *command = sentence_for_terminal(hint);
	AUTO_FREE char *what = xasprintf("Start it with: %s", command);
	if (write_on_terminal(json_get_text(event, "terminal") ?: "", why, what) ||
	    show_on_desktop(why, what))
		return 0;
	return fail(error, -ENOTTY, "the user has no terminal and no desktop");
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_NOTICE, arguments, work);
}
