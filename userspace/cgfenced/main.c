/* cgfenced: starts up, serves until told to stop, and leaves enforcement in place when it goes. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/footprint.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/api/server.h"
#include "cgfenced/enforce/denials.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/fleet/reload.h"
#include "cgfenced/monitor/monitoring.h"
#include "cgfenced/net/names.h"
#include "cgfenced/systemd/notify.h"
#include "host/diagnose.h"
#include "kernel/probe.h"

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

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *signal, void *daemon)
{
	if (signal->ssi_signo != SIGHUP)
		return sd_event_exit(sd_event_source_get_event(source), 0);
	tables_refresh_all_soon(daemon);
	daemon_reload(daemon);
	return 0;
}

static int open_loop(struct daemon *daemon, struct error *error)
{
	static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
	const struct rlimit descriptors = { 1 << 18, 1 << 18 };
	struct rlimit present;
	int result = sd_event_default(&daemon->loop);

	if (setrlimit(RLIMIT_NOFILE, &descriptors) < 0 && getrlimit(RLIMIT_NOFILE, &present) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ present.rlim_max, present.rlim_max });
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; result >= 0 && i < COUNT_OF(handled); i++)
		result = sd_event_add_signal(daemon->loop, NULL,
					     handled[i] | SD_EVENT_SIGNAL_PROCMASK, on_signal,
					     daemon);
	return result < 0
		       ? fail(error, result, "cannot set up the event loop: %s", strerror(-result))
		       : 0;
}

static int start(struct daemon *daemon, struct error *error)
{
	TAILQ_INIT(&daemon->connections);
	int result = host_check(error) ?: service_check_mounts(error) ?: daemon_settings_read(SETTINGS_FILE, &daemon->settings, error) ?: open_loop(daemon, error) ?: kernel_open(&daemon->kernel, error) ?:
		     monitoring_start(daemon, error) ?: tables_start(daemon, error) ?:
		     probe_prepare(&daemon->kernel, error) ?: prove_enforcement(daemon, error) ?: host_policy_prepare(daemon, error) ?: denials_start(daemon, error) ?:
		     names_prepare(daemon, error);

	if (result < 0)
		return result;
	sandboxes_adopt(daemon);
	kernel_retire_others(&daemon->kernel);
	result = names_start(daemon, error) ?: host_policy_start(daemon, error) ?: server_start(daemon, error) ?: service_announce(daemon, error);
	if (result == 0)
		publish_health(daemon, NULL, true,
			       "cgfenced " CGFENCE_VERSION
			       " has started, and a test denial has proven enforcement.");
	/* Loading leaves megabytes of the kernel's type information behind. */
	footprint_shrink();
	return result;
}

static int serve(void)
{
	static struct daemon daemon;
	struct error error;

	if (require_root(&error) < 0 || take_lock(&error) < 0)
		return complain(&error);
	unlink(FAILURE_FILE);
	if (start(&daemon, &error) < 0) {
		file_replace(FAILURE_FILE, error.text, 0644);
		service_report_failure(&error);
		return complain(&error);
	}
	const int result = sd_event_loop(daemon.loop);
	names_stop(&daemon);
	denials_stop(&daemon);
	monitor_stop(&daemon.monitor);
	event_log_close(&daemon.log);
	kernel_close(&daemon.kernel);
	server_stop(&daemon);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
	const char *option = count == 2 ? arguments[1] : "";
	const bool statistics = text_equal(option, "--verifier-statistics");
	struct error error;

	if (count == 1)
		return serve();
	if (statistics || text_equal(option, "--check"))
		return (require_root(&error) ?: kernel_try_load(statistics, &error)) < 0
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
