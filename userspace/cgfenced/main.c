/* cgfenced: starts up, serves until told to stop, and leaves enforcement in place when it goes. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/api/server.h"
#include "cgfenced/dns/dns.h"
#include "cgfenced/enforce/adopt.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/mounts.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/fleet/fleet.h"
#include "cgfenced/fleet/status.h"
#include "cgfenced/report/denials.h"
#include "cgfenced/report/explainer.h"
#include "cgfenced/systemd/notify.h"
#include "cgfenced/systemd/userdb.h"
#include "kernel/programs.h"

#define STOP_PATIENCE_MS 3000
#define LOCK_FILE RUN_DIR "/lock"
#define FAILURE_FILE RUN_DIR "/failure"

static const char usage[] =
	"Usage: cgfenced [--check | --verifier-statistics | --unload | --version | --help]\n"
	"\n"
	"Loads cgfence's programs into the kernel, serves the cgfence command and writes\n" LOG_DIR
	"/events.jsonl. Runs as root, in the foreground. Sandboxes stay\n"
	"confined while it is stopped; `cgfence unload` removes everything.\n"
	"\n"
	"  --check                 find out whether the kernel accepts the programs, and exit\n"
	"  --verifier-statistics   the same, printing the verifier's work for each program\n"
	"  --unload                do as `cgfence unload` while no daemon runs\n";

static int complain(const struct error *error)
{
	AUTO_FREE char *text = text_for_terminal(error->text);

	fprintf(stderr, "cgfenced: %s\n", text);
	sd_notifyf(false, "STATUS=%s", text);
	return EXIT_FAILURE;
}

static int require_root(struct error *error)
{
	return geteuid() == 0 ? 0
			      : fail(error, -EPERM,
				     "only root can load the programs. Run `sudo cgfenced`");
}

/* The descriptor stays open, and so the lock held, for as long as the daemon lives. */
static int take_lock(struct error *error)
{
	umask(022);
	const int lock = folder_make(RUN_DIR, 0755) < 0
				 ? -1
				 : open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0)
		return fail_errno(error, "cannot open " LOCK_FILE);
	return flock(lock, LOCK_EX | LOCK_NB) < 0
		       ? fail(error, -EBUSY, "another cgfenced is running. Stop it first")
		       : 0;
}

static void publish_for_monitor(void *daemon, json_t *event)
{
	publish(daemon, event);
}

/* The monitor comes with the log, so that no event precedes a new sink's first. */
static int open_log(struct daemon *daemon, struct error *error)
{
	const struct monitor_settings *settings = &daemon->settings.monitor;

	RETURN_ON_ERROR(event_log_open(&daemon->log, LOG_DIR, settings->log_size, error));
	daemon->monitor = monitor_new(&(struct monitor_host){
		&daemon->log, STATE_DIR "/sinks", daemon, publish_for_monitor, fleet_status });
	monitor_configure(daemon->monitor, settings);
	return 0;
}

static int on_wake(UNUSED sd_event_source *source, void *daemon)
{
	fleet_advance(daemon);
	sandboxes_advance(daemon);
	server_advance(daemon);
	return 0;
}

static int on_signal(UNUSED sd_event_source *source, const struct signalfd_siginfo *signal,
		     void *context)
{
	struct daemon *daemon = context;

	/* While it starts, it reads everything anyway. */
	if (signal->ssi_signo == SIGHUP && daemon->wake) {
		daemon->mounts_version++;
		fleet_reload(daemon);
	}
	daemon->is_stopping |= signal->ssi_signo != SIGHUP;
	return 0;
}

static void set_up_process(struct daemon *daemon)
{
	static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
	const struct rlimit descriptors = { 1 << 18, 1 << 18 };
	struct rlimit present;

	if (setrlimit(RLIMIT_NOFILE, &descriptors) < 0 && getrlimit(RLIMIT_NOFILE, &present) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ present.rlim_max, present.rlim_max });
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < COUNT_OF(handled); i++)
		if (sd_event_add_signal(main_loop(), NULL, handled[i] | SD_EVENT_SIGNAL_PROCMASK,
					on_signal, daemon) < 0)
			abort();
}

static int start_enforcing(struct daemon *daemon, struct error *error)
{
	RETURN_ON_ERROR(programs_check_host(error));
	RETURN_ON_ERROR(service_check_mounts(error));
	RETURN_ON_ERROR(daemon_settings_read(SETTINGS_FILE, &daemon->settings, error));
	RETURN_ON_ERROR(kernel_open(&daemon->kernel, error));
	RETURN_ON_ERROR(table_prepare_probe(&daemon->kernel, error));
	RETURN_ON_ERROR(open_log(daemon, error));
	RETURN_ON_ERROR(mounts_start(daemon, error));
	dns_prepare(daemon);
	return prove_enforcement(daemon, error);
}

static int start_serving(struct daemon *daemon, struct error *error)
{
	fleet_prepare(daemon);
	if (denials_start(daemon, error) < 0 || server_start(daemon, error) < 0)
		return -EIO;
	sandboxes_adopt(daemon);
	fleet_start(daemon);
	if (sd_event_add_defer(main_loop(), &daemon->wake, on_wake, daemon) < 0)
		abort();
	publish_health(daemon, NULL, true,
		       "cgfenced " CGFENCE_VERSION
		       " has started, and a test denial has proven enforcement.");
	/* Loading leaves megabytes of the kernel's type information behind. */
	malloc_trim(0);
	return service_announce(error);
}

/* Gateways are left to finish their connections. Every other helper ends with this process. */
static void stop(struct daemon *daemon)
{
	const int64_t deadline = deadline_in(STOP_PATIENCE_MS);

	server_stop(daemon);
	userdb_stop();
	/* The next daemon reads the ring from here. */
	sd_event_source_disable_unref(TAKE(daemon->ring_watch));
	sd_event_source_disable_unref(TAKE(daemon->flush));
	denials_drain(daemon);
	denials_flush(daemon->outside, false);
	FOR_EACH_SANDBOX(sandbox, daemon)
		denials_flush(sandbox, false);
	const uint64_t taken = daemon->denials_taken;
	while (!explainers_have_caught_up(daemon, 0, taken) && deadline_left(deadline))
		sd_event_run(main_loop(), 1000ULL * (uint64_t)deadline_left(deadline));
	monitor_stop(&daemon->monitor);
	event_log_close(&daemon->log);
}

static int serve(void)
{
	static struct fleet fleet;
	static struct daemon daemon;
	struct error error;

	if (require_root(&error) < 0 || take_lock(&error) < 0)
		return complain(&error);
	unlink(FAILURE_FILE);
	daemon.fleet = &fleet;
	daemon.problems = json_object();
	set_up_process(&daemon);
	if (start_enforcing(&daemon, &error) < 0 || start_serving(&daemon, &error) < 0) {
		file_replace(FAILURE_FILE, error.text, 0644);
		return complain(&error);
	}
	while (!daemon.is_stopping && sd_event_run(main_loop(), UINT64_MAX) >= 0)
		continue;
	stop(&daemon);
	return daemon.is_stopping ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int count, char **arguments)
{
	const char *option = count == 2 ? arguments[1] : "";
	const bool statistics = text_equal(option, "--verifier-statistics");
	struct error error;

	helpers_prepare();
	if (count == 1)
		return serve();
	if (statistics || text_equal(option, "--check"))
		return (require_root(&error) ?: programs_try_load(statistics, &error)) < 0
			       ? complain(&error)
			       : EXIT_SUCCESS;
	if (text_equal(option, "--unload"))
		return (require_root(&error) ?: take_lock(&error) ?: kernel_unpin_if_unused(&error)) < 0
			       ? complain(&error)
			       : EXIT_SUCCESS;
	if (text_equal(option, "--version"))
		return puts("cgfenced " CGFENCE_VERSION) < 0;
	const bool asked = text_equal(option, "--help") || text_equal(option, "-h");
	fputs(usage, asked ? stdout : stderr);
	return asked ? EXIT_SUCCESS : 2;
}
