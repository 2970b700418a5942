#include "explain/act.h"

#include "base/paths.h"
#include "base/text.h"
#include "rules/destination.h"

static const struct {
	const char *name, *doing;
} ops[OP_COUNT] = {
	[OP_READ] = { "read", "reading" },
	[OP_WRITE] = { "write", "writing" },
	[OP_CREATE] = { "create", "creating" },
	[OP_DELETE] = { "delete", "deleting" },
	[OP_RENAME] = { "rename", "moving" },
	[OP_LINK] = { "link", "linking" },
	[OP_ATTR] = { "attr", "changing the attributes of" },
	[OP_EXEC] = { "exec", "running" },
	[OP_CONNECT] = { "connect", "connecting to" },
	[OP_SEND] = { "send", "sending to" },
	[OP_LISTEN] = { "listen", "listening on" },
	[OP_SIGNAL] = { "signal", "signalling" },
	[OP_TRACE] = { "trace", "inspecting" },
	[OP_MOUNT] = { "mount", "mounting" },
	[OP_PRIVILEGE] = { "privilege", "changing" },
};

const char *op_name(enum op op)
{
	return ops[op].name;
}

static struct act act_on(const char *doing, char *target)
{
	AUTO_FREE char *shown = text_for_terminal(target);

	return (struct act){ target, xasprintf("%s %s", doing, shown) };
}

static char *show_path(const char *path, const char *home)
{
	AUTO_FREE char *short_path = path_abbreviate(path, home);

	return text_for_terminal(short_path);
}

static struct act act_on_path(const struct refusal *refusal, const char *path, const char *other,
			      const char *home)
{
	const char *doing =
		refusal->need || refusal->op != OP_READ ? ops[refusal->op].doing : "looking at";
	AUTO_FREE char *shown = show_path(path, home);

	if (!other)
		return (struct act){ xstrdup(path), xasprintf("%s %s", doing, shown) };
	AUTO_FREE char *far_end = show_path(other, home);
	const bool is_destination = refusal->number;
	return (struct act){ xstrdup(path),
			     xasprintf("%s %s to %s", doing, is_destination ? far_end : shown,
				       is_destination ? shown : far_end) };
}

static struct act act_on_text(const struct denial *denial)
{
	size_t length;
	const char *text = record_text(denial, &length);
	char *name = xasprintf("%s%*s", denial->refusal.op == OP_MOUNT ? "" : "@", (int)length, "");
	char *bytes = name + (name[0] == '@');

	/* An abstract name may hold NULs, which by custom are shown as @. */
	for (size_t i = 0; i < length; i++)
		bytes[i] = (char)(text[i] ?: '@');
	return act_on(denial->refusal.op == OP_MOUNT ? "mounting a filesystem of type"
						     : ops[denial->refusal.op].doing,
		      name);
}

static struct act act_on_endpoint(const struct refusal *refusal)
{
	const uint8_t *address = (const uint8_t *)refusal->endpoint.address;

	if (refusal->cause != CAUSE_NOT_LISTENING)
		return act_on(ops[refusal->op].doing,
			      endpoint_format(address, (uint16_t)refusal->endpoint.port));
	AUTO_FREE char *caller = address_format(address);
	return (struct act){ endpoint_format(address, (uint16_t)refusal->number),
			     xasprintf("a call from %s to port %u", caller, refusal->number) };
}

static struct act act_on_number(const struct refusal *refusal)
{
	const unsigned int number = refusal->number;

	switch (refusal->cause) {
	case CAUSE_OUTSIDERS_PROCESS:
		return act_on(ops[refusal->op].doing, xasprintf("process %u", number));
	case CAUSE_CONTROL_SOCKET:
		return act_on("connecting to", xstrdup(CONTROL_SOCKET));
	case CAUSE_OUTSIDERS_IPC:
		return act_on("using", xasprintf("SysV IPC object %u", number));
	case CAUSE_OUTSIDERS_KEY:
		return act_on("using", xasprintf("key %u", number));
	case CAUSE_OWNS_TOO_MUCH:
	case CAUSE_USER_OWNS_TOO_MUCH:
	case CAUSE_MACHINE_OWNS_TOO_MUCH:
		return act_on("creating", xstrdup("an IPC object or key"));
	case CAUSE_SOCKET_KIND:
		return act_on("using a",
			      xasprintf("socket of family %u, type %u, protocol %u", number >> 24,
					number >> 16 & 0xff, number & 0xffff));
	case CAUSE_SOCKET_OPTION:
		return act_on("setting", xasprintf("socket option %u at level %u", number & 0xffff,
						   number >> 16));
	case CAUSE_SUBVOLUME:
		return act_on("making or removing a btrfs subvolume with",
			      xasprintf("ioctl %#x", number));
	case CAUSE_TERMINAL_INPUT:
		return act_on("typing into a terminal with", xasprintf("ioctl %#x", number));
	case CAUSE_ASYNC_SIGNAL:
		return act_on("redirecting", xstrdup("I/O signals"));
	case CAUSE_DELEGATION:
		return act_on("taking", xstrdup("a delegation (F_SETDELEG)"));
	case CAUSE_OUTSIDERS_NAMESPACE:
		return act_on("opening", xstrdup("a namespace by its id"));
	case CAUSE_FOREIGN_DESCRIPTOR:
		return act_on("receiving", xstrdup("a descriptor from outside"));
	case CAUSE_LEAVES_CGROUP:
		return act_on("using",
			      xstrdup(number ? "a descriptor of a cgroup" : "CLONE_INTO_CGROUP"));
	case CAUSE_CAPABILITY:
		return act_on("using", xasprintf("capability %u", number));
	case CAUSE_BPF:
		return act_on("calling", xstrdup("bpf()"));
	case CAUSE_KEY_UPCALL:
		return act_on("calling", xstrdup("request_key()"));
	case CAUSE_PERF:
		return act_on("calling", xstrdup("perf_event_open()"));
	case CAUSE_BORROWED_CREDENTIALS:
		return act_on("using", xstrdup("io_uring credentials"));
	default:
		return act_on("doing", xasprintf("act %u", refusal->cause));
	}
}

struct act act_describe(const struct denial *denial, const char *path, const char *other,
			const char *home)
{
	if (path)
		return act_on_path(&denial->refusal, path, other, home);
	if (denial->refusal.target_kind == TARGET_TEXT)
		return act_on_text(denial);
	if (denial->refusal.target_kind == TARGET_ENDPOINT)
		return act_on_endpoint(&denial->refusal);
	return act_on_number(&denial->refusal);
}

void act_name_host(struct act *act, const struct refusal *refusal, const char *name)
{
	act_done(act);
	*act = act_on(ops[refusal->op].doing, xasprintf("%s:%u", name, refusal->endpoint.port));
}

void act_done(struct act *act)
{
	free(act->target);
	free(act->doing);
}
