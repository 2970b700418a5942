/* cgfence-gateway: started by cgfenced, and gives up root before it reads a byte. */
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "resolver/service.h"
#include "util/text.h"

#define ACCOUNT "_cgfence"
/* Above every range that is given to users and containers. Any service may be `nobody`. */
#define UNNAMED_ID 2147483646

static int drop_privileges(struct error *error)
{
	const struct passwd *account = getpwnam(ACCOUNT);
	const uid_t uid = account && account->pw_uid ? account->pw_uid : UNNAMED_ID;
	const gid_t gid = account && account->pw_gid ? account->pw_gid : UNNAMED_ID;
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
		capability++;
	if (chdir("/") < 0 || setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 ||
	    setresuid(uid, uid, uid) < 0 || syscall(SYS_capset, &header, none) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno(error, "cannot give up root");
	return 0;
}

static int obey(struct service *service, struct parcel *parcel, struct error *error)
{
	const char *op = json_get_text(parcel->json, "op");
	const uint32_t handle = (uint32_t)json_get_integer(parcel->json, "handle");
	struct customer **customer = &service->customers[SLOT_OF(handle) % SLOT_COUNT];

	if (text_equal(op, "settings")) {
		service->arrivals = TAKE_FD(parcel->fds[0]);
		return web_configure(service, parcel->json, error);
	}
	if (text_equal(op, "sandbox") && customer_update(service, handle, parcel) < 0)
		fputs(GATEWAY_PROGRAM ": cannot read a sandbox's rules, so it gets no names\n",
		      stderr);
	if (!*customer || (*customer)->handle != handle)
		return 0;
	if (text_equal(op, "end"))
		customer_free(customer);
	else if (text_equal(op, "leased"))
		lookup_leased(*customer, parcel->json);
	return 0;
}

static _Noreturn void give_up(const struct error *error)
{
	AUTO_FREE char *text = text_for_terminal(error->text);

	fprintf(stderr, GATEWAY_PROGRAM ": %s\n", text);
	exit(EXIT_FAILURE);
}

static void on_line(evutil_socket_t fd, short what, void *context)
{
	struct service *service = context;
	AUTO_PARCEL struct parcel parcel = { 0 };
	struct error error;
	const int result = parcel_receive(fd, true, &parcel);

	(void)what;
	if (result < 0 && result != -EAGAIN)
		event_base_loopbreak(service->base);
	if (result == 0 && obey(service, &parcel, &error) < 0)
		give_up(&error);
}

int main(void)
{
	static struct service service;
	struct error error;
	int type = 0;

	if (getsockopt(GATEWAY_LINE_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) ||
	    type != SOCK_SEQPACKET) {
		fputs(GATEWAY_PROGRAM " is a part of cgfenced, which starts it.\n", stderr);
		return 2;
	}
	prctl(PR_SET_NAME, GATEWAY_PROGRAM);
	if (drop_privileges(&error) < 0)
		give_up(&error);
	service.base = service.upstream.base = event_base_new();
	if (!service.base || event_base_priority_init(service.base, URGENCY_COUNT) < 0)
		give_up(&(struct error){ "cannot set up the event loop" });
	service.gateway = gateway_new(service.base);
	struct event *line =
		event_new(service.base, GATEWAY_LINE_FD, EV_READ | EV_PERSIST, on_line, &service);
	event_priority_set(line, URGENCY_DAEMON);
	event_add(line, NULL);
	return event_base_dispatch(service.base) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
