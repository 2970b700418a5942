/* What to do by hand on a machine whose boot line `setup` cannot change. */
#include <string.h>

#include "cgfence/setup/parts.h"
#include "host/facts.h"

/* The argument goes between `lead` and `tail`. */
struct advice {
	const char *sign; /* a path that only such a machine has */
	const char *lead, *tail;
};

static const struct advice own_tools[] = {
	{ "/etc/NIXOS", "Add \"", "\" to boot.kernelParams, and run `nixos-rebuild boot`" },
	{ "/run/ostree-booted", "Run `rpm-ostree kargs --append=", "`" },
	{ "/etc/kernelstub/configuration", "Run `kernelstub --add-options ", "`" },
};

static const struct advice others[] = {
	{ "/boot/firmware/cmdline.txt", "Add ", " to the one line of /boot/firmware/cmdline.txt" },
	{ "/boot/grub2/grub.cfg", "Add ",
	  " to GRUB_CMDLINE_LINUX in /etc/default/grub, and run `grub2-mkconfig -o "
	  "/boot/grub2/grub.cfg`" },
	{ "/boot/grub/grub.cfg", "Add ",
	  " to GRUB_CMDLINE_LINUX in /etc/default/grub, and run `grub-mkconfig -o "
	  "/boot/grub/grub.cfg`" },
	{ "/boot/extlinux/extlinux.conf", "Add ", " to APPEND in /boot/extlinux/extlinux.conf" },
	{ "/boot/refind_linux.conf", "Add ", " to the options in /boot/refind_linux.conf" },
	{ "/", "Add ",
	  " to the kernel's command line. A container has its host's kernel, and a virtual "
	  "machine may get the line from its host: do it there" },
};

static const struct advice *find_advice(const char *root, const struct advice *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (host_has(root, list[i].sign))
			return &list[i];
	return NULL;
}

bool machine_is_wsl(const char *root)
{
	AUTO_FREE char *release = host_read(root, "/proc/sys/kernel/osrelease");

	return (release && strcasestr(release, "microsoft")) || host_has(root, "/run/WSL") ||
	       host_has(root, "/proc/sys/fs/binfmt_misc/WSLInterop");
}

bool machine_has_own_tool(const char *root)
{
	return find_advice(root, own_tools, COUNT_OF(own_tools));
}

static void advise_for_wsl(struct setup *setup)
{
	struct strlist *steps = &setup->manual_steps;

	strlist_add(steps, "WSL2 takes its kernel's command line from Windows. Put these lines in "
			   "%UserProfile%\\.wslconfig:");
	strlist_add(steps, "");
	strlist_add(steps, "[wsl2]");
	strlist_adopt(steps, xasprintf("kernelCommandLine = lsm=%s", setup->list));
	strlist_add(steps, "");
	strlist_add(steps, "If it has a kernelCommandLine already, add the lsm= to that line, in "
			   "place of any other.");
	strlist_add(steps, "Then run `wsl --shutdown` in Windows, and open this terminal again.");
}

void setup_advise(struct setup *setup)
{
	if (machine_is_wsl(setup->root)) {
		advise_for_wsl(setup);
		return;
	}
	const struct advice *advice = find_advice(setup->root, own_tools, COUNT_OF(own_tools))
					      ?: find_advice(setup->root, others, COUNT_OF(others));

	strlist_add(&setup->manual_steps,
		    "cgfence cannot change this machine's boot line: it knows GRUB with drop-ins, "
		    "grubby and /etc/kernel/cmdline.");
	if (advice)
		strlist_adopt(&setup->manual_steps,
			      xasprintf("%slsm=%s%s.", advice->lead, setup->list, advice->tail));
	strlist_add(&setup->manual_steps, "Take out any other lsm=, then reboot.");
}
