#include "support/copying.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/copy/make.h"
#include "cgfence/options/dispatch.h"
#include "cgfence/run/scratch.h"

#include "support/testing.h"

struct copying copying;

int copying_set_up(void **state)
{
	const int result = scene_set_up(state);
	AUTO_FREE char *settings = xasprintf("[user]\nname = Dev\nemail = dev@example.org\n"
					     "[init]\ndefaultBranch = main\ndefaultRefFormat = "
					     "%s\n[protocol \"file\"]\nallow = always\n"
					     "[maintenance]\nauto = false\n",
					     getenv("TEST_REF_FORMAT") ?: "files");

	umask(022);
	scene_file(".gitconfig", settings);
	return result;
}

int copying_tear_down(void **state)
{
	free(copying.tree);
	free(copying.out);
	free(copying.err);
	copying = (struct copying){ 0 };
	scratch_remove(scene.home);
	mkdir(scene.home, 0700);
	return scene_tear_down(state);
}

static void run_in(const char *folder, const char *script)
{
	AUTO_FREE char *place = text_for_shell(folder);
	AUTO_FREE char *whole = xasprintf(
		"commit() { git add -A; git commit -qm \"$1\"; }\n"
		"same() { [ \"$1\" = \"$2\" ] || { echo \"got '$1', not '$2'\"; false; }; }\n"
		"cd %s\n%s",
		place, script);

	scene_shell(whole);
}

void in_real(const char *script)
{
	run_in(scene.request.workspace, script);
}

void in_copy(const char *script)
{
	run_in(copying.tree, script);
}

void make_repository(void)
{
	in_real("git init -q; mkdir -p src; echo readme >README; echo code >src/main.c; commit "
		"first");
}

void make_named_copy(const char *name)
{
	AUTO_COPY struct copy copy = COPY_INIT;
	struct transfer transfer = { 0 };

	if (scene_resolve() < 0 || copy_make(name, &scene.request, &scene.policy, &transfer, &copy,
					     &copying.left_out, &scene.error) < 0)
		fail_msg("%s", scene.error.text);
	free(copying.tree);
	copying.tree = xstrdup(copy.workspace);
}

static char *read_text(const char *path)
{
	struct buffer text = { 0 };

	assert_int_equal(file_read(AT_FDCWD, scene_path(path), SIZE_MAX, &text), 0);
	return buffer_take(&text);
}

/* Without its capabilities, root meets the modes of its own files like anyone. */
static void become_command(const char *line, bool traced)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[2] = { 0 };
	const struct rlimit limit = { copying.file_size_limit, copying.file_size_limit };
	static struct strlist words;
	static char text[1024];
	char *rest = text;

	snprintf(text, sizeof(text), "cgfence %s", line);
	for (const char *word; (word = strsep(&rest, " "));)
		strlist_add(&words, word);
	ARRAY_PUSH(&words, NULL);
	if (!freopen(scene_path("out"), "w", stdout) || !freopen(scene_path("err"), "w", stderr) ||
	    chdir(scene.request.workspace) < 0 || setenv("HOME", scene.home, true) < 0 ||
	    syscall(SYS_capset, &header, none) < 0 ||
	    (limit.rlim_cur && setrlimit(RLIMIT_FSIZE, &limit) < 0) ||
	    (traced && (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 || raise(SIGSTOP))))
		_exit(99);
	const int status = cli_dispatch((int)words.count - 1, words.items);
	fflush(NULL);
	/* The leak checker cannot run under a tracer. */
	if (traced)
		_exit(status);
	exit(status);
}

static pid_t start(const char *line, bool traced)
{
	fflush(NULL);
	const pid_t pid = fork();
	if (pid == 0)
		become_command(line, traced);
	return pid;
}

int cgfence(const char *line)
{
	int status = -1;

	assert_true(waitpid(start(line, false), &status, 0) > 0);
	free(copying.out);
	free(copying.err);
	copying.out = read_text("out");
	copying.err = read_text("err");
	assert_lacks(copying.err, "Sanitizer");
	assert_lacks(copying.err, "runtime error");
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static bool is_in_real(pid_t pid, uint64_t fd)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/fd/%d", pid, (int)fd);
	AUTO_FREE char *place = realpath(link, NULL);

	return place && path_beneath(place, scene.request.workspace);
}

/* Once the real folder has been touched, waiting for git and removing the copy are steps too. */
static bool enters_a_step(pid_t pid, bool *began)
{
	struct __ptrace_syscall_info call;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call), &call) < 0 ||
	    call.op != PTRACE_SYSCALL_INFO_ENTRY)
		return false;
	switch (call.entry.nr) {
	case SYS_symlinkat:
		return is_in_real(pid, call.entry.args[1]);
	case SYS_mkdirat:
	case SYS_unlinkat:
	case SYS_fchmod:
		*began |= is_in_real(pid, call.entry.args[0]);
		return is_in_real(pid, call.entry.args[0]);
#ifdef SYS_rename
	case SYS_rename:
	case SYS_rmdir:
#endif
	case SYS_renameat:
	case SYS_renameat2:
	case SYS_copy_file_range:
	case SYS_wait4:
		return *began;
	default:
		return false;
	}
}

/* Only the first process is killed. The one that does its work must die with it. */
static void kill_and_reap(pid_t pid)
{
	int status = -1;

	kill(pid, SIGKILL);
	alarm(60);
	while (waitpid(-1, &status, __WALL) > 0)
		assert_false(WIFEXITED(status));
	alarm(0);
}

bool cgfence_killed_at(const char *line, int step)
{
	const pid_t pid = start(line, true);
	bool began = false;
	int status = -1;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(
		ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE),
		0);
	for (pid_t task = pid; task != pid || WIFSTOPPED(status);) {
		if (WIFSTOPPED(status) && enters_a_step(task, &began) && step-- == 0) {
			kill_and_reap(pid);
			return true;
		}
		ptrace(PTRACE_SYSCALL, task, NULL, NULL);
		task = waitpid(-1, &status, __WALL);
		assert_true(task > 0);
	}
	assert_int_equal(status, 0);
	return false;
}

char *describe_tree(const char *path)
{
	run_in(path, "{ find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\\n' -type f "
		     "-exec cksum {} +\n"
		     "} | LC_ALL=C sort >~/tree");
	return read_text("tree");
}
