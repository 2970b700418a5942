#include "cgfenced/systemd/userdb.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "accounts/lookup.h"
#include "base/paths.h"
#include "cgfenced/core/sandbox.h"
#include "process/helper.h"

#define USERDB_DIR "/run/systemd/userdb"
#define USERDB_SOCKET USERDB_DIR "/" ACCOUNTS_SERVICE
#define RESTART_US 5000000

struct userdb {
	struct helper helper;
	int program; /* kept open, so that an upgrade does not mix two builds */
	sd_event_source *restart;
};

static int on_restart(sd_event_source *source, uint64_t now, void *daemon)
{
	(void)source, (void)now;
	userdb_start(daemon);
	return 0;
}

static int on_helper_end(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct daemon *daemon = context;
	struct userdb *userdb = daemon->userdb;
	AUTO_FREE char *end = helper_describe_end(ACCOUNTS_PROGRAM, helper_stop(&userdb->helper));

	(void)source, (void)fd, (void)events;
	publish_health(daemon, NULL, false, "%s, and is started again.", end);
	userdb->restart = sd_event_source_disable_unref(userdb->restart);
	sd_event_add_time_relative(daemon->loop, &userdb->restart, CLOCK_MONOTONIC, RESTART_US, 0,
				   on_restart, daemon);
	return 0;
}

/* Only the helper listens and keeps the socket, so without it a caller is refused at once. */
static int start_helper(struct daemon *daemon)
{
	LIBBPF_OPTS(bpf_obj_get_opts, for_reading, .file_flags = BPF_F_RDONLY);
	const struct sockaddr_un address = { AF_UNIX, USERDB_SOCKET };
	struct userdb *userdb = daemon->userdb;
	AUTO_CLOSE int socket_tags = bpf_obj_get_opts(PIN_DIR "/maps/stamps", &for_reading);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (socket_tags < 0)
		return socket_tags;
	unlink(USERDB_SOCKET);
	if (fd < 0 || kernel_tag_socket(&daemon->kernel, fd, SOCKET_TAG_INSIDE) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(USERDB_SOCKET, 0666) < 0)
		return -errno;
	const struct helper_plan plan = { .name = ACCOUNTS_PROGRAM,
					  .program = userdb->program,
					  .fds = { fd, socket_tags } };
	return helper_start(&userdb->helper, &plan)
		       ?: helper_watch(&userdb->helper, daemon->loop, on_helper_end, daemon);
}

void userdb_start(struct daemon *daemon)
{
	if (access(USERDB_DIR, F_OK) < 0 || (daemon->userdb && daemon->userdb->helper.pid))
		return;
	if (!daemon->userdb) {
		daemon->userdb = xcalloc(1, sizeof(*daemon->userdb));
		daemon->userdb->program = helper_open_program(ACCOUNTS_PROGRAM);
	}
	const int result = start_helper(daemon);
	if (result < 0)
		publish_health(daemon, NULL, false,
			       "Accounts from userdb do not resolve in sandboxes: cannot "
			       "start " ACCOUNTS_PROGRAM ": %s.",
			       strerror(-result));
}

void userdb_stop(struct daemon *daemon)
{
	if (!daemon->userdb)
		return;
	unlink(USERDB_SOCKET);
	helper_stop(&daemon->userdb->helper);
	sd_event_source_disable_unref(daemon->userdb->restart);
	close_fd(&daemon->userdb->program);
	free(TAKE(daemon->userdb));
}
