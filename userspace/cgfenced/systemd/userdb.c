#include "cgfenced/systemd/userdb.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "accounts/lookup.h"
#include "base/paths.h"
#include "cgfenced/core/health.h"

#define USERDB_DIR "/run/systemd/userdb"
#define USERDB_SOCKET USERDB_DIR "/" ACCOUNTS_SERVICE

static struct helper helper;

static int on_retry(UNUSED sd_event_source *source, UNUSED uint64_t now, void *daemon)
{
	userdb_start(daemon);
	return 0;
}

static void on_ended(void *daemon, UNUSED int status, const char *how)
{
	problem_set(daemon, NULL, "userdb", "Accounts from userdb do not resolve in sandboxes: %s.",
		    how);
	helper_retry(&helper, on_retry, daemon);
}

/* Only the helper listens and keeps the socket, so without it a caller is refused at once. */
static int start_helper(struct daemon *daemon, struct error *error)
{
	LIBBPF_OPTS(bpf_obj_get_opts, for_reading, .file_flags = BPF_F_RDONLY);
	const struct sockaddr_un address = { AF_UNIX, USERDB_SOCKET };
	AUTO_CLOSE int socket_tags = bpf_obj_get_opts(PIN_DIR "/maps/stamps", &for_reading);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const struct helper_options options = { HELPER_ACCOUNTS, .fds = { fd, socket_tags },
						.context = daemon, .ended = on_ended };

	unlink(USERDB_SOCKET);
	if (socket_tags < 0 || fd < 0 ||
	    kernel_tag_socket(&daemon->kernel, fd, SOCKET_TAG_INSIDE) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    chmod(USERDB_SOCKET, 0666) < 0)
		return fail_errno(error, "cannot listen on " USERDB_SOCKET);
	return helper_start(&helper, &options, error);
}

void userdb_start(struct daemon *daemon)
{
	struct error error;

	if (helper.pid || access(USERDB_DIR, F_OK) < 0)
		return;
	if (start_helper(daemon, &error) < 0)
		on_ended(daemon, -EIO, error.text);
	else
		problem_clear(daemon, NULL, "userdb");
}

void userdb_stop(void)
{
	if (helper.pid)
		unlink(USERDB_SOCKET);
	helper_stop(&helper);
}
