#include "process/identity.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ACCOUNT "_cgfence"
/* Above every range that is given to users and containers. Any service may be `nobody`. */
#define UNNAMED_ID 2147483646
#define MONITOR_ACCOUNT "_cgfence-monitor"
#define MONITOR_UNNAMED_ID (UNNAMED_ID - 1)
#define NOBODY_ID (UNNAMED_ID - 2)

/* `name` is the user whose other groups to take, or NULL. */
static int become(uid_t uid, gid_t gid, const char *name, struct error *error)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
		capability++;
	if (chdir("/") < 0 || (name ? initgroups(name, gid) : setgroups(0, NULL)) < 0 ||
	    setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
	    syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno(error, "cannot give up root");
	return 0;
}

static int become_account(const char *name, uid_t unnamed, struct error *error)
{
	const struct passwd *account = getpwnam(name);

	return become(account && account->pw_uid ? account->pw_uid : unnamed,
		      account && account->pw_gid ? account->pw_gid : unnamed, NULL, error);
}

int become_service(struct error *error)
{
	return become_account(ACCOUNT, UNNAMED_ID, error);
}

int become_monitor(struct error *error)
{
	return become_account(MONITOR_ACCOUNT, MONITOR_UNNAMED_ID, error);
}

int become_nobody(struct error *error)
{
	return become(NOBODY_ID, NOBODY_ID, NULL, error);
}

int become_user(uid_t uid, struct error *error)
{
	const struct passwd *user = getpwuid(uid);
	AUTO_FREE char *name = user ? xstrdup(user->pw_name) : NULL;

	return become(uid, user ? user->pw_gid : UNNAMED_ID, name, error);
}
