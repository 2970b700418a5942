#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/folder_names.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/machine.h"
#include "cgfence/view/output.h"
#include "host/diagnose.h"

#define LONGEST_REPORT (64 << 20)

static char *daemon_program(void)
{
	AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
	const char *slash = own ? strrchr(own, '/') : NULL;

	return slash ? xasprintf("%.*s/cgfenced", (int)(slash - own), own) : xstrdup("cgfenced");
}

/* Returns its wait status, or negative if it could not be run. */
static int run_load_check(char *program, struct buffer *report)
{
	AUTO_CLOSE int output = memfd_create("report", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	int status = 0;
	pid_t pid;

	if (output < 0)
		return -errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	const int code = posix_spawnp(&pid, program, &actions, NULL,
				      (char *[]){ program, "--check", NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (code != 0)
		return -code;
	if (waitpid(pid, &status, 0) < 0)
		return -errno;
	lseek(output, 0, SEEK_SET);
	fd_read_all(output, LONGEST_REPORT, report);
	return status;
}

/* Lost shortcuts may come before the cause. */
static const char *last_line(struct buffer *report)
{
	while (report->length && report->data[report->length - 1] == '\n')
		report->data[--report->length] = '\0';
	const char *newline = strrchr(buffer_text(report), '\n');
	const char *line = newline ? newline + 1 : buffer_text(report);
	return text_after(line, "cgfenced: ") ?: line;
}

static void examine_load(struct findings *findings)
{
	AUTO_FREE char *program = daemon_program();
	AUTO_BUFFER struct buffer report = { 0 };

	if (geteuid() != 0) {
		findings_add(findings, "load", FINDING_UNKNOWN,
			     "Only root can try whether the kernel accepts the programs.")
			->fix = xstrdup("Run `sudo cgfence doctor`.");
		return;
	}
	const int status = run_load_check(program, &report);
	if (status < 0)
		findings_add(findings, "load", FINDING_FAILED, "Cannot run %s: %s.", program,
			     strerror(-status))
			->fix = xstrdup("Install it beside cgfence, with `make install`.");
	else if (status == 0)
		findings_add(findings, "load", FINDING_OK, "The kernel accepts the programs.");
	else
		findings_add(findings, "load", FINDING_FAILED, "%s",
			     report.length ? last_line(&report) : "`cgfenced --check` failed.");
}

static void examine_absence(struct findings *findings)
{
	AUTO_FREE char *failure = daemon_start_failure();
	struct error cause;

	if (findings_first_failure(findings, &cause) == 0)
		examine_load(findings);
	const bool fit = findings_first_failure(findings, &cause) == 0;
	/* Usually it says what was just found, and once is enough. */
	if (failure && (fit || !strstr(failure, cause.text)))
		findings_add(findings, "last-start", FINDING_FAILED, "cgfenced could not start: %s",
			     failure);
	findings_add(findings, "daemon", FINDING_FAILED, "cgfenced is not running.")->fix =
		xasprintf("%s: %s",
			  fit && !failure ? "Start it as root"
					  : "Put right what failed above, then start it",
			  host_start_command(""));
}

static void examine_machine_policy(const json_t *status, struct findings *findings)
{
	AUTO_STRLIST struct strlist problems = { 0 };

	machine_problems(status, &problems);
	FOR_EACH(problem, &problems)
		findings_add(findings, "machine-policy", FINDING_FAILED, "On this machine %s",
			     *problem)
			->fix = xstrdup("Put that right as root, then run `sudo cgfence reload`.");
}

static void examine_answer(const json_t *status, struct findings *findings)
{
	AUTO_FREE char *version = member_bytes(status, "version");
	AUTO_FREE char *problem = member_bytes(status, "problem");
	AUTO_FREE char *log_problem = member_bytes(status, "log_problem");
	struct finding *daemon =
		findings_add(findings, "daemon", FINDING_OK, "cgfenced %s answers.", version);

	if (!text_equal(version, CGFENCE_VERSION))
		daemon->fix = xstrdup("This is cgfence " CGFENCE_VERSION ": restart the daemon, so "
				      "that the versions match.");
	if (json_is_true(json_object_get(status, "enforcing")))
		findings_add(findings, "enforcement", FINDING_OK,
			     "A test denial proved that the kernel enforces.");
	else
		findings_add(findings, "enforcement", FINDING_FAILED, "%s", problem);
	if (*log_problem)
		findings_add(findings, "log", FINDING_FAILED, "%s", log_problem);
	if (json_is_false(json_object_get(status, "gateway")))
		findings_add(findings, "gateway", FINDING_FAILED, "cgfence-gateway is down.")->fix =
			xstrdup("The daemon's standard error says why it ends.");
	examine_machine_policy(status, findings);
}

static void examine_daemon(struct findings *findings)
{
	json_auto_t *status = NULL;
	struct error error;
	const int result = ask_status(&status, &error);

	if (result == 0)
		examine_answer(status, findings);
	else if (result == -ENOTCONN)
		examine_absence(findings);
	else
		findings_add(findings, "daemon", FINDING_FAILED, "%s", error.text);
}

/* Returns whether it found anything. */
static bool examine_names(struct findings *findings, const char *check, const char *folder,
			  const char *outcome)
{
	AUTO_NAMES_FINDING struct names_finding finding = folder_names_examine(folder);
	const bool is_refused = finding.names == NAMES_REFUSED;

	if (finding.names == NAMES_EXACT)
		return false;
	findings_add(findings, check, is_refused ? FINDING_FAILED : FINDING_WARNING,
		     "%s %s, as %s.",
		     is_refused ? outcome : "Restricted files can be reached by other spellings in",
		     folder, finding.why)
		->fix = xstrdup(finding.fix);
	return true;
}

static void examine_folders(struct findings *findings)
{
	AUTO_FREE char *home = own_home();
	AUTO_FREE char *here = getcwd(NULL, 0);
	const bool has_told_of_home =
		home &&
		examine_names(findings, "home", home, "A sandbox can use nothing in your home,");

	/* An administrator's shell may be anywhere, and starts no agent. */
	if (here && geteuid() != 0 && !(has_told_of_home && path_beneath(here, home)))
		examine_names(findings, "workspace", here, "No sandbox can work in");
}

static void print_finding(const struct finding *finding, bool as_json)
{
	static const struct {
		const char *name;
		enum style style;
	} states[] = { [FINDING_OK] = { "ok", STYLE_GOOD },
		       [FINDING_UNKNOWN] = { "unknown", STYLE_DOUBTFUL },
		       [FINDING_WARNING] = { "warning", STYLE_DOUBTFUL },
		       [FINDING_FAILED] = { "failed", STYLE_BAD } };

	if (as_json) {
		json_auto_t *line = json_pack("{s:s,s:s,s:o,s:o}", "check", finding->check, "state",
					      states[finding->state].name, "detail",
					      json_from_bytes(finding->detail), "fix",
					      json_from_bytes(finding->fix));

		print_json(line);
		return;
	}
	print_styled(states[finding->state].style, "%-9s", states[finding->state].name);
	print_line("%s", finding->detail);
	if (finding->fix)
		print_line("%9sFix: %s", "", finding->fix);
}

static int doctor(const struct arguments *arguments)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	struct error ignored;

	host_examine("", &findings);
	host_examine_shortcuts("", &findings);
	examine_daemon(&findings);
	examine_folders(&findings);
	FOR_EACH(finding, &findings)
		print_finding(finding, option_given(arguments, OPTION_JSON));
	return findings_first_failure(&findings, &ignored) == 0 ? EXIT_YES : EXIT_NO;
}

const struct cli_command cli_doctor = {
	.name = "doctor",
	.usage = "",
	.summary = "find out why it does not work, and the fix",
	.details = "Checks the kernel's version, BTF, cgroup v2, the BPF LSM, the daemon and its\n"
		   "proof of enforcement, and the filesystems of your home and this folder, and\n"
		   "prints the fix for what fails. Run as root while the daemon is down, it also\n"
		   "tries whether the kernel accepts the programs. It changes nothing. Exits 0 if\n"
		   "no check failed, otherwise 1.\n",
	.examples = "  cgfence doctor\n  sudo cgfence doctor --json\n",
	.options = TAKES(JSON),
	.act = doctor,
};
