#include "cgfence/run/desktop.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/deadline.h"
#include "base/text.h"
#include "cgfence/author/search_path.h"
#include "cgfence/client/access.h"
#include "cgfence/view/output.h"
#include "policy/resolve/agent.h"

#define SENDER "notify-send"
#define INTERVAL_MS 10000
#define PATIENCE_SECONDS 30

/* Servers read markup in a body, and notify-send reads backslashes. */
static void add_inert(struct buffer *text, const char *bytes)
{
	AUTO_FREE char *printable = text_for_terminal(bytes);

	for (const char *at = printable; *at; at++) {
		if (*at == '&')
			buffer_add_text(text, "&amp;");
		else if (*at == '<')
			buffer_add_text(text, "&lt;");
		else if (*at == '>')
			buffer_add_text(text, "&gt;");
		else if (*at == '\\')
			buffer_add_text(text, "\\\\");
		else
			buffer_add_byte(text, *at);
	}
}

char *desktop_text(const json_t *request, const struct policy *policy)
{
	AUTO_ACCESS struct access access = { 0 };
	AUTO_FREE char *name = member_bytes(request, "sandbox");
	AUTO_FREE char *reason = member_bytes(request, "reason");
	const bool is_known = access_from_json(request, &access);
	AUTO_FREE char *words = is_known ? access_in_words(&access, policy->home) : NULL;
	AUTO_FREE char *warning = is_known ? access_warning(&access, policy) : NULL;
	/* The sandbox's own words come last, so that they can push nothing out of sight. */
	AUTO_FREE char *line =
		xasprintf("%s%sAnswer in `cgfence watch`. %s asks to %.300s. It says: %.200s",
			  warning ?: "", warning ? " " : "", name, words ?: "do more", reason);
	struct buffer text = { 0 };

	add_inert(&text, line);
	return buffer_take(&text);
}

/* All that looks at files happens here, as one of them may be on a hung mount. */
static _Noreturn void become_sender(const json_t *request, const struct policy *policy)
{
	const struct project project = { policy->original ?: policy->workspace, policy->home,
					 environ };
	const int null = open("/dev/null", O_RDWR);
	sigset_t none;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (close_range(STDERR_FILENO + 1, ~0U, 0) < 0 || setsid() < 0 || chdir("/") < 0)
		_exit(1);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	alarm(PATIENCE_SECONDS);
	AUTO_FREE char *folders = search_path_for_tool(&project, getenv("PATH") ?: "", SENDER);
	AUTO_FREE char *program = *folders ? program_on_path(SENDER, folders) : NULL;
	AUTO_FREE char *text = desktop_text(request, policy);
	if (program && setenv("PATH", folders, true) == 0)
		execl(program, SENDER, "--app-name=cgfence", "--", "A sandbox is waiting for you",
		      text, NULL);
	_exit(1);
}

void desktop_notify(struct desktop *desktop, const json_t *request, const struct policy *policy)
{
	if (desktop->sender > 0 &&
	    (deadline_left(desktop->quiet_until) || waitpid(desktop->sender, NULL, WNOHANG) == 0))
		return;
	*desktop = (struct desktop){ fork(), deadline_in(INTERVAL_MS) };
	if (desktop->sender == 0)
		become_sender(request, policy);
}
