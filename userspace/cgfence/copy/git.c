#include "cgfence/copy/git.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/copy/git_program.h"
#include "cgfence/copy/refs.h"
#include "cgfence/copy/tree.h"
#include "policy/gitconfig.h"

#define OUTPUT_BYTES ((size_t)1 << 30)
#define EXIT_NOT_STARTED 127

static const char *const fixed_words[] = {
	"git",
	"--no-pager",
	"--no-replace-objects",
	"-c",
	"core.hooksPath=/dev/null",
	"-c",
	"core.fsmonitor=false",
	"-c",
	"core.attributesFile=/dev/null",
};

static const char *const fixed_variables[] = {
	"PATH=/usr/bin:/bin",    "LC_ALL=C",
	"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
	"GIT_ATTR_NOSYSTEM=1",   "GIT_ALLOW_PROTOCOL=none",
	"GIT_NO_LAZY_FETCH=1",   "GIT_ALLOC_LIMIT=2g",
};

static void make_environment(const struct git *git, struct strlist *ret)
{
	for (size_t i = 0; i < COUNT_OF(fixed_variables); i++)
		strlist_add(ret, fixed_variables[i]);
	for (const char *const *variable = git->variables; variable && *variable; variable++)
		strlist_add(ret, *variable);
	strlist_adopt(ret, xasprintf("GIT_DIR=%s", git->git_dir));
	if (git->outlives_with > 0)
		strlist_add(ret, "GIT_CONFIG_PARAMETERS='core.fsync=all'");
	if (git->common_dir)
		strlist_adopt(ret, xasprintf("GIT_COMMON_DIR=%s", git->common_dir));
	if (git->work_tree)
		strlist_adopt(ret, xasprintf("GIT_WORK_TREE=%s", git->work_tree));
	ARRAY_PUSH(ret, NULL);
}

static bool prepare_child(const struct git *git, const int streams[3])
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t none;

	for (int fd = 0; fd < 3; fd++)
		if (dup2(streams[fd] < 0 ? null : streams[fd], fd) < 0)
			return false;
	if (git->outlives_with > 0 && (setsid() < 0 || fcntl(git->outlives_with, F_SETFD, 0) < 0))
		return false;
	sigemptyset(&none);
	return sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
	       chdir(git->work_tree ?: git->git_dir) == 0;
}

int git_start(const struct git *git, const char *const *words, int input, int output,
	      struct git_process *ret, struct error *error)
{
	AUTO_FREE char *program = NULL;
	AUTO_STRLIST struct strlist arguments = { 0 };
	AUTO_STRLIST struct strlist environment = { 0 };
	const bool for_tables =
		git->common_dir && refs_format_at(git->common_dir) == REFS_IN_TABLES;
	const int result = git_program_find(for_tables, &program, error);

	if (result < 0)
		return result;
	for (size_t i = 0; i < COUNT_OF(fixed_words); i++)
		strlist_add(&arguments, fixed_words[i]);
	for (const char *const *word = words; *word; word++)
		strlist_add(&arguments, *word);
	ARRAY_PUSH(&arguments, NULL);
	make_environment(git, &environment);
	AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
	const pid_t pid = errors < 0 ? -1 : fork();
	if (pid < 0)
		return fail_errno(error, "cannot start git");
	if (pid == 0) {
		if (prepare_child(git, (int[]){ input, output, errors }))
			execve(program, arguments.items, environment.items);
		dprintf(errors, "%s", strerror(errno));
		_exit(EXIT_NOT_STARTED);
	}
	*ret = (struct git_process){ words[0], pid, TAKE_FD(errors) };
	return 0;
}

int git_finish(struct git_process *process, struct error *error)
{
	AUTO_CLOSE int errors = TAKE_FD(process->errors);
	char said[512] = "";
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0)) < 0)
		return fail_errno(error, "cannot wait for git");
	if (status == 0)
		return 0;
	if (pread(errors, said, sizeof(said) - 1, 0) < 0)
		*said = '\0';
	*strchrnul(said, '\n') = '\0';
	return fail(error, WIFEXITED(status) && WEXITSTATUS(status) == 1 ? -ECANCELED : -EIO,
		    "git %s failed: %s", process->command,
		    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : said);
}

int git_input(const struct buffer *bytes, struct error *error)
{
	AUTO_CLOSE int fd = memfd_create("git", MFD_CLOEXEC);

	if (fd < 0 || (bytes && fd_write_all(fd, bytes->data, bytes->length) < 0) ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return fail_errno(error, "cannot prepare git's input");
	return TAKE_FD(fd);
}

int git_run(const struct git *git, const char *const *words, const struct buffer *input,
	    struct buffer *output, struct error *error)
{
	AUTO_CLOSE int in = git_input(input, error);
	AUTO_CLOSE int out = git_input(NULL, error);
	struct git_process process;

	if (in < 0 || out < 0)
		return in < 0 ? in : out;
	const int result =
		git_start(git, words, in, out, &process, error) ?: git_finish(&process, error);
	if (result < 0 || !output)
		return result;
	errno = lseek(out, 0, SEEK_SET) < 0 ? errno : -fd_read_all(out, OUTPUT_BYTES, output);
	return errno ? fail_errno(error, "cannot read the output of git %s", words[0]) : 0;
}

int git_ask(const struct git *git, const char *const *words, char **ret, struct error *error)
{
	AUTO_BUFFER struct buffer output = { 0 };
	const int result = git_run(git, words, NULL, &output, error);

	if (result == 0)
		*ret = xstrndup(buffer_text(&output), strcspn(buffer_text(&output), "\n"));
	return result;
}

int git_pack(const struct git *git, const struct buffer *revisions, int pack, struct error *error)
{
	AUTO_CLOSE int input = git_input(revisions, error);
	struct git_process process;

	if (input < 0)
		return input;
	const int result = git_start(git, WORDS("pack-objects", "--revs", "--stdout", "-q"), input,
				     pack, &process, error)
				   ?: git_finish(&process, error);
	return result == 0 && lseek(pack, 0, SEEK_SET) < 0 ? fail_errno(error, "cannot read a pack")
							   : result;
}

const char *git_field(const struct buffer *output, size_t *at)
{
	if (*at >= output->length)
		return NULL;
	const char *field = output->data + *at;
	*at += strlen(field) + 1;
	return field;
}

int git_compare(const struct git *git, const char *from, const char *to, struct buffer *output,
		struct error *error)
{
	AUTO_FREE char *nothing = NULL;
	const int result = from ? 0 : git_ask(git, WORDS("mktree"), &nothing, error);

	return result
		       ?: git_run(git, WORDS("diff-tree", "-r", "-z", from ?: nothing, to), NULL,
				  output, error);
}

bool git_next_difference(const struct buffer *output, size_t *at, struct git_difference *ret)
{
	const char *facts = git_field(output, at);

	ret->path = git_field(output, at);
	return facts && ret->path && sscanf(facts, "%*s %7s %*s %64s", ret->mode, ret->id) == 2;
}

static int put(const char *folder, const char *name, const char *text)
{
	AUTO_FREE char *path = path_join(folder, name);
	AUTO_FREE char *parent = path_parent(path);

	return folder_make(parent, 0700) ?: file_replace(path, text, 0600);
}

/* What a change to the real repository has to respect. None of these can name a program. */
static void add_real_settings(const struct repository *real, struct buffer *text)
{
	static const char *const keys[] = { "core.sharedrepository", "core.logallrefupdates",
					    "user.name", "user.email" };
	AUTO_FREE char *path = path_join(real->common, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(path, &config);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const char *value = git_config_get(&config, keys[i]);
		const char *dot = strchr(keys[i], '.');

		if (value && !strpbrk(value, "\"\\\n"))
			buffer_printf(text, "[%.*s]\n%s = \"%s\"\n", (int)(dot - keys[i]), keys[i],
				      dot + 1, value);
	}
}

static bool uses_sha256(const struct repository *real)
{
	AUTO_FREE char *path = path_join(real->common, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(path, &config);
	return text_equal(git_config_get(&config, "extensions.objectformat"), "sha256");
}

/* A link keeps the real folder's name, whatever bytes it has, out of git's list of alternates. */
static int borrow(const char *path, const struct repository *real)
{
	AUTO_FREE char *objects = path_join(real->common, "objects");
	AUTO_FREE char *link = path_join(path, "real-objects");
	AUTO_FREE char *shallow = path_join(real->common, "shallow");
	AUTO_BUFFER struct buffer ends = { 0 };

	if (symlink(objects, link) < 0)
		return -errno;
	return put(path, "objects/info/alternates", "../real-objects\n")
		       ?: file_read(AT_FDCWD, shallow, OUTPUT_BYTES, &ends) == 0
			  ? put(path, "shallow", buffer_text(&ends))
			  : 0;
}

static int make_bare(const char *path, const struct repository *real, bool in_tables,
		     struct error *error)
{
	AUTO_FREE char *refs = path_join(path, "refs");
	AUTO_FREE char *packs = path_join(path, "objects/pack");
	AUTO_BUFFER struct buffer config = { 0 };

	buffer_printf(&config,
		      "[core]\nrepositoryformatversion = 1\nbare = true\ncompression = 1\n"
		      "logAllRefUpdates = true\n"
		      "[fastimport]\nunpackLimit = 0\n"
		      "[extensions]\nobjectformat = %s\n",
		      real && uses_sha256(real) ? "sha256" : "sha1");
	if (in_tables)
		buffer_add_text(&config, "refstorage = reftable\n");
	if (real)
		add_real_settings(real, &config);
	int result = folder_make(refs, 0700) ?: folder_make(packs, 0700);
	result = result ?: put(path, "config", config.data);
	result = result ?: put(path, "HEAD", "ref: refs/heads/none\n");
	if (result == 0 && real)
		result = borrow(path, real);
	return result < 0 ? fail(error, result, "cannot make %s: %s", path, strerror(-result)) : 0;
}

int git_make_scratch(const char *path, const struct repository *real, struct error *error)
{
	return make_bare(path, real, false, error);
}

int git_make_stand_in(const char *path, const struct repository *real, struct error *error)
{
	const bool in_tables = refs_format_at(real->common) == REFS_IN_TABLES;
	AUTO_FREE char *program = NULL;

	return git_program_find(in_tables, &program, error)
		       ?: make_bare(path, real, in_tables, error);
}
