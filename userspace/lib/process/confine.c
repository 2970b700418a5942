/* Whom each helper runs as, and which system calls it has. */
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/helper_main.h"
#include "process/seccomp.h"

/* Above every range that is given to users and containers. Any service may be `nobody`. */
#define UNNAMED_ID 2147483646

struct account {
	const char *name;
	uid_t unnamed; /* where there is no such account */
};

/* Apart, so that what breaks in through the network can reach neither rules nor events. */
static const struct account network = { "_cgfence", UNNAMED_ID };
static const struct account monitor = { "_cgfence-monitor", UNNAMED_ID - 1 };
static const struct account nobody = { NULL, UNNAMED_ID - 2 };
static const struct account policy = { "_cgfence-policy", UNNAMED_ID - 3 };

static const struct {
	const struct account *account;
	unsigned int calls;
} rights[HELPER_KIND_COUNT] = {
	[HELPER_ACCOUNTS] = { &nobody,
			      CALLS_READ_FILES | CALLS_NETWORK | CALLS_FORK | CALLS_READ_MAPS },
	[HELPER_AUTHORITY] = { &policy, CALLS_READ_FILES },
	/* The user database may be on the network. */
	[HELPER_CEILING] = { &policy, CALLS_READ_FILES | CALLS_NETWORK },
	[HELPER_COMPILE] = { &policy, 0 },
	[HELPER_EXPLAIN] = { &policy, 0 },
	[HELPER_FETCH] = { &network, CALLS_READ_FILES | CALLS_NETWORK },
	[HELPER_GATEWAY] = { &network, CALLS_READ_FILES | CALLS_NETWORK | CALLS_READ_MAPS },
	[HELPER_GZIP] = { &monitor, 0 },
	[HELPER_LEFT] = { &nobody, CALLS_READ_FILES },
	[HELPER_METRICS] = { &monitor, CALLS_READ_FILES | CALLS_NETWORK },
	[HELPER_MONITOR] = { &monitor, CALLS_REWRITE },
	[HELPER_NOTICE] = { &nobody, CALLS_READ_FILES | CALLS_NETWORK | CALLS_OPEN_TERMINAL },
	[HELPER_PREFLIGHT] = { &policy, CALLS_READ_FILES | CALLS_MEMFD },
	[HELPER_SETTINGS] = { &policy, CALLS_READ_FILES },
	[HELPER_SINK] = { &monitor, CALLS_READ_FILES | CALLS_NETWORK | CALLS_MEMFD },
};

/* `name` is the user whose other groups to take, or NULL. */
static int become(uid_t uid, gid_t gid, const char *name, struct error *error)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
		capability++;
	if (chdir("/") < 0 || (name ? initgroups(name, gid) : setgroups(0, NULL)) < 0 ||
	    setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
	    syscall(SYS_capset, &header, none) < 0)
		return fail_errno(error, "cannot give up root");
	return 0;
}

static int become_account(const struct account *account, struct error *error)
{
	const struct passwd *entry = account->name ? getpwnam(account->name) : NULL;

	return become(entry && entry->pw_uid ? entry->pw_uid : account->unnamed,
		      entry && entry->pw_gid ? entry->pw_gid : account->unnamed, NULL, error);
}

static int become_user(uid_t uid, struct error *error)
{
	const struct passwd *user = getpwuid(uid);
	AUTO_FREE char *name = user ? xstrdup(user->pw_name) : NULL;

	return become(uid, user ? user->pw_gid : UNNAMED_ID, name, error);
}

int helper_confine(enum helper_kind kind, const char *uid, struct error *error)
{
	int result = 0;

	if (geteuid() == 0 && uid)
		result = become_user((uid_t)strtoul(uid, NULL, 10), error);
	else if (geteuid() == 0)
		result = become_account(rights[kind].account, error);
	if (result < 0)
		return result;
	/* A gateway finishes its connections after the daemon has gone. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    prctl(PR_SET_PDEATHSIG, kind == HELPER_GATEWAY ? 0 : SIGKILL) < 0)
		return fail_errno(error, "cannot keep others from tracing it");
	return seccomp_allow_only(rights[kind].calls, error);
}
