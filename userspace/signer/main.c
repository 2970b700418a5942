/*
 * cgfence-signer: uses the user's keys for one sandbox, from outside it. `run` starts it with a
 * listening socket, and with this on its standard input:
 *
 *   {"parent":PID of `run`,"sandbox":ID,"daemon":its socket,"policy":only for a nested sandbox}
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json_file.h"
#include "base/signer.h"
#include "signer/gpg.h"
#include "signer/ssh.h"

static bool answer(struct consent *consent, struct ssh_client *ssh, const struct buffer *message,
		   struct buffer *reply)
{
	const struct signer_request request = signer_request_parse(wire_of(message));

	switch (request.ask) {
	case ASK_BIND:
		return ssh_bind(ssh, &request, message, reply);
	case ASK_LIST:
		return consent_refresh(consent) && ssh_list(ssh, reply);
	case ASK_LOGIN:
		return consent_refresh(consent) && ssh_log_in(ssh, &request, message, reply);
	case ASK_SIGNATURE:
	case ASK_OTHER_DATA:
		return consent_refresh(consent) && ssh_sign(ssh, &request, message, reply);
	case ASK_GPG_SIGNATURE:
		return consent_refresh(consent) && gpg_sign(consent, &request, message, reply);
	case ASK_GPG_KEYS:
		return consent_refresh(consent) && gpg_export(consent, message, reply);
	case ASK_MANAGEMENT:
		report_key_refusal(consent, &(struct key_request){ .name = request.act },
				   KEY_MANAGEMENT, false);
		return false;
	default:
		return false;
	}
}

static void serve_client(const json_t *plan, int client)
{
	AUTO(consent_done) struct consent consent = { 0 };
	AUTO(ssh_client_done) struct ssh_client ssh = { .consent = &consent, .agent = -1 };
	AUTO_BUFFER struct buffer message = { 0 };
	struct ucred peer;

	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
		return;
	consent_open(&consent, plan, peer.pid);
	while (wire_receive(client, &message) == 0) {
		AUTO_BUFFER struct buffer reply = { 0 };

		if (!answer(&consent, &ssh, &message, &reply)) {
			buffer_done(&reply);
			buffer_add_byte(&reply, AGENT_FAILURE);
		}
		if (wire_send(client, &reply) < 0)
			return;
	}
}

static bool end_with(pid_t parent)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

/* Each client has a process, since the user's agent may wait for a person. */
static int serve(const json_t *plan)
{
	const pid_t self = getpid();

	for (int clients = 0;;) {
		while (waitpid(-1, NULL, clients < LIMIT_SIGNER_CLIENTS ? WNOHANG : 0) > 0)
			clients--;
		AUTO_CLOSE int client = accept4(SIGNER_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
		if (client < 0 && errno != EINTR && errno != ECONNABORTED)
			return EXIT_FAILURE;
		const pid_t pid = client < 0 ? -1 : fork();
		if (pid == 0) {
			close(SIGNER_LISTENER_FD);
			if (end_with(self))
				serve_client(plan, client);
			return EXIT_SUCCESS;
		}
		clients += pid > 0;
	}
}

int main(void)
{
	json_auto_t *plan = isatty(STDIN_FILENO) ? NULL : json_from_fd(STDIN_FILENO);

	if (!json_get_text(plan, "daemon") || !end_with((pid_t)json_get_integer(plan, "parent"))) {
		fputs("cgfence-signer is a part of `cgfence run`, which starts it.\n", stderr);
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	return serve(plan);
}
