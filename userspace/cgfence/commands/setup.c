#include "cgfence/setup/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "cgfence/commands/command.h"
#include "cgfence/view/output.h"

#define LOCK_FILE "/run/cgfence-setup.lock"

static bool changes_something(const struct setup *setup)
{
	return !plan_is_empty(&setup->boot) || !plan_is_empty(&setup->service);
}

static const char *conclusion(const struct setup *setup, bool dry_run)
{
	if (dry_run && changes_something(setup))
		return setup->needs_reboot
			       ? "Dry run: nothing was changed. A reboot would be needed."
			       : "Dry run: nothing was changed. No reboot would be needed.";
	if (setup->undo && !changes_something(setup))
		return "There is nothing to undo.";
	if (setup->undo)
		return setup->needs_reboot ? "Undone. It takes effect at the next reboot."
					   : "Undone. No reboot is needed.";
	if (!setup->needs_reboot)
		return "The BPF LSM is on. No reboot is needed.";
	return changes_something(setup)
		       ? "Reboot to finish. `sudo cgfence setup --undo` takes this back."
		       : "Set up already. Reboot to finish.";
}

static void print_lines(const struct strlist *lines)
{
	FOR_EACH(line, lines)
		print_line("%s", *line);
	fflush(stdout);
}

static void print_summary(const struct setup *setup, const struct strlist *changes, bool dry_run)
{
	json_auto_t *summary = json_pack(
		"{sb sb so so so so}", "changed", changes_something(setup) && !dry_run, "reboot",
		setup->needs_reboot, "lsm", json_from_bytes(setup->list), "changes",
		json_from_strlist(changes), "manual_steps", json_from_strlist(&setup->manual_steps),
		"notes", json_from_strlist(&setup->notes));

	print_json(summary);
}

/* A signal waits until the boot files are whole again, new or old. */
static int apply_uninterrupted(struct setup *setup, struct error *error)
{
	sigset_t all, before;

	umask(022);
	signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	const int result = setup_apply(setup, error);
	if (result < 0)
		remark("%s", error->text);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

static int set_up(const struct arguments *arguments)
{
	const bool dry_run = option_given(arguments, OPTION_DRY_RUN);
	const bool as_json = option_given(arguments, OPTION_JSON);
	AUTO_SETUP struct setup setup = { .root = "",
					  .undo = option_given(arguments, OPTION_UNDO) };
	AUTO_STRLIST struct strlist changes = { 0 };
	AUTO_CLOSE int lock = dry_run ? -1 : open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct error error;

	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0)
		return complain(EXIT_NO_ANSWER, "another `cgfence setup` is running. Wait for it.");
	const int result = setup_plan(&setup, &error);
	if (result < 0)
		return complain(result == -EOPNOTSUPP ? EXIT_NO : EXIT_NO_ANSWER, "%s", error.text);
	if (setup.list && !setup.undo && !plan_is_empty(&setup.boot))
		strlist_adopt(&changes, xasprintf("Boot with lsm=%s", setup.list));
	plan_describe(&setup.boot, &changes);
	plan_describe(&setup.service, &changes);
	if (!as_json)
		print_lines(&changes);
	if (!dry_run && apply_uninterrupted(&setup, &error) < 0)
		return EXIT_NO_ANSWER;
	if (as_json) {
		print_summary(&setup, &changes, dry_run);
	} else {
		remark_notes(&setup.notes);
		print_lines(&setup.manual_steps);
		if (!setup.manual_steps.count)
			print_line("%s", conclusion(&setup, dry_run));
	}
	return setup.manual_steps.count ? EXIT_NO : EXIT_YES;
}

const struct cli_command cli_setup = {
	.name = "setup",
	.usage = "",
	.summary = "make this machine able to enforce",
	.details =
		"Adds bpf to the kernel's list of LSMs for the next boot, keeps the present ones,\n"
		"and enables the daemon. It shows each change, says whether to reboot, and is\n"
		"safe to repeat. If a step fails, the boot files are put back. It knows GRUB,\n"
		"grubby and /etc/kernel/cmdline; under WSL2 and elsewhere it prints what to do.\n\n"
		"Exits 0 if at most a reboot is left to do, 1 if more is, and 2 on a failure.\n",
	.examples = "  sudo cgfence setup --dry-run\n"
		    "  sudo cgfence setup\n"
		    "  sudo cgfence setup --undo\n",
	.options = TAKES(DRY_RUN) | TAKES(UNDO) | TAKES(JSON),
	.root_only = true,
	.act = set_up,
};
