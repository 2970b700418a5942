#include "cgfence/setup/lsm.h"

#include <string.h>

#include "base/strlist.h"
#include "base/text.h"
#include "host/facts.h"

#define ACTIVE_LIST "/sys/kernel/security/lsm"
/* `security=` chooses one of these, and turns the others off. */
#define MAJOR_LSMS "selinux,smack,tomoyo,apparmor"
/* These are on whether or not a list names them. */
#define IMPLIED_LSMS "capability,lockdown,integrity,ima,evm"

static void split(const char *list, struct strlist *ret)
{
	AUTO_FREE char *copy = xstrdup(list ?: "");

	for (char *rest = copy, *name; (name = strsep(&rest, ","));)
		if (*name)
			strlist_add(ret, name);
}

static bool lists(const char *list, const char *name)
{
	AUTO_STRLIST struct strlist names = { 0 };

	split(list, &names);
	return strlist_has(&names, name);
}

static char *with(const char *list, const char *name)
{
	return lists(list, name) ? xstrdup(list)
				 : xasprintf("%s%s%s", list, *list ? "," : "", name);
}

static char *without(const char *list, const char *unwanted)
{
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_STRLIST struct strlist kept = { 0 };

	split(list, &names);
	FOR_EACH(name, &names)
		if (!lists(unwanted, *name))
			strlist_add(&kept, *name);
	return strlist_join(&kept, ",");
}

bool lsm_has_bpf(const char *list)
{
	return lists(list, "bpf");
}

char *lsm_without_bpf(const char *list)
{
	return without(list, "bpf");
}

/* The kernel ignores `security=` once there is an `lsm=`, so its effect has to be in the list. */
static char *list_of_line(const char *root, const char *text, enum cmdline_syntax syntax)
{
	char *given = cmdline_get(text, syntax, "lsm");

	if (given)
		return given;
	AUTO_FREE char *built = host_build_option(root, "CONFIG_LSM");
	AUTO_FREE char *major = cmdline_get(text, syntax, "security");
	if (!built || !*built)
		return NULL;
	if (!major)
		return TAKE(built);
	AUTO_FREE char *others = without(MAJOR_LSMS, major);
	AUTO_FREE char *rest = without(built, others);
	return lists(MAJOR_LSMS, major) ? with(rest, major) : TAKE(rest);
}

static char *booted_list(const char *root)
{
	AUTO_FREE char *line = host_read(root, "/proc/cmdline");

	return list_of_line(root, line ?: "", CMDLINE_PLAIN);
}

static bool explains(const char *booted, const char *active)
{
	AUTO_FREE char *chosen = without(active, IMPLIED_LSMS);
	AUTO_FREE char *unexplained = without(chosen, booted);

	return !*unexplained && lsm_has_bpf(booted) == lsm_has_bpf(active);
}

/*
 * The active list is the second choice. It lacks what is switched off for now, and it never shows
 * `integrity`, without which kernels before 6.4 panic when IMA is used.
 */
static char *present_list(const char *root)
{
	AUTO_FREE char *active = host_read(root, ACTIVE_LIST);
	AUTO_FREE char *booted = booted_list(root);

	if (!active || (booted && explains(booted, active)))
		return TAKE(booted);
	return with(active, "integrity");
}

bool lsm_bpf_is_active(const char *root)
{
	AUTO_FREE char *list = host_read(root, ACTIVE_LIST) ?: booted_list(root);

	return lsm_has_bpf(list);
}

bool lsm_line_gives_bpf(const char *root, const char *text, enum cmdline_syntax syntax)
{
	AUTO_FREE char *given = cmdline_get(text, syntax, "lsm");
	AUTO_FREE char *list = list_of_line(root, text, syntax);
	AUTO_FREE char *booted = host_boot_option(root, "lsm");

	if (given)
		return lsm_has_bpf(given);
	return lsm_bpf_is_active(root) && (list ? lsm_has_bpf(list) : !booted);
}

char *lsm_wanted(const char *root, const char *text, enum cmdline_syntax syntax)
{
	AUTO_FREE char *choice =
		cmdline_get(text, syntax, "lsm") ?: cmdline_get(text, syntax, "security");
	AUTO_FREE char *list = choice ? list_of_line(root, text, syntax) : NULL;

	if (!list)
		list = present_list(root);
	return list ? with(list, "bpf") : NULL;
}
