#include "cgfence/broker/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/broker/check_config.h"
#include "cgfence/broker/check_file.h"
#include "cgfence/broker/check_git.h"
#include "cgfence/broker/checkouts.h"
#include "cgfence/broker/held.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"
#include "checked/git_path.h"
#include "rules/validate.h"

#define LEFT_TO_KERNEL ((struct verdict){ .answer = ANSWER_KERNEL })

struct request {
	struct session *session;
	struct changes *changes;
	const char *path;
	enum git_path kind;
	mode_t mode;
	int content;
	char held[HELD_ID_BYTES];
};

static struct verdict outcome(int result)
{
	return (struct verdict){ .answer = ANSWER_DONE, .result = result };
}

static void proposal_done(struct proposal *proposal)
{
	close_fd(&proposal->folder);
	entry_state_done(&proposal->before);
	entry_state_done(&proposal->after);
}

static struct verdict refuse_out_of_reach(const struct request *request)
{
	const struct session *session = request->session;
	const char *top = session->repositories.all.items[0]->top;

	FOR_EACH(start, session->starts)
		if (path_beneath(request->path, *start))
			return refusal("a rule forbids that to git too. `cgfence why` names it");
	if (request->kind != GIT_PATH_FILE || !top || !path_beneath(request->path, top))
		return refusal("the sandbox may not write there");
	AUTO_FREE char *word = text_for_shell(top);
	return refusal("it lies outside the workspace, and would be left stale. For such commands "
		       "the user can start the sandbox with --workspace %s",
		       word);
}

/* Whether a change there can be checked at all. */
static struct verdict admit(const struct request *request, mode_t type)
{
	const struct session *session = request->session;

	if (request->kind == GIT_PATH_LINK_TEST)
		type = S_IFREG;
	if (request->kind == GIT_PATH_OTHER ||
	    (request->kind == GIT_PATH_FILE && !path_is_in_checkout(request->path, session->home) &&
	     !session_may_write(session, request->path, type)))
		return LEFT_TO_KERNEL;
	return session_may_write(session, request->path, type) ? PASSED
							       : refuse_out_of_reach(request);
}

static struct verdict judge(const struct request *request, const struct proposal *proposal)
{
	struct session *session = request->session;
	const bool is_folder = S_ISDIR(proposal->before.mode) || S_ISDIR(proposal->after.mode);
	AUTO_FREE char *worktree = git_path_worktree(request->path, &session->repositories.stores);

	switch (request->kind) {
	case GIT_PATH_FILE:
		/* An empty folder runs nothing. */
		return is_folder ? PASSED : check_file(session, proposal);
	case GIT_PATH_POINTER:
		return check_pointer(session, proposal);
	case GIT_PATH_HOOK:
		return check_hook(session, proposal);
	case GIT_PATH_LINK_TEST:
		return check_link_test(proposal);
	case GIT_PATH_CONFIG:
		if (proposal->after.mode || !worktree)
			return check_config(session, proposal);
		return check_worktree_part(session, proposal);
	default:
		return worktree ? check_worktree_part(session, proposal) : LEFT_TO_KERNEL;
	}
}

static void hold(struct request *request, const struct proposal *proposal, struct verdict *verdict)
{
	struct error error;

	if (held_add(request->session, proposal, verdict, request->held, &error) == 0)
		return;
	AUTO_FREE char *why = verdict->why;
	verdict->why = xasprintf("%s; %s", why, error.text);
	*request->held = '\0';
}

/* `proposal` has its `after`. What it replaces must be of the type `replaces`, if that is set. */
static struct verdict propose(struct request *request, struct proposal *proposal, mode_t replaces,
			      bool may_hold)
{
	struct verdict verdict = admit(request, proposal->after.mode ?: replaces ?: S_IFREG);

	if (verdict.answer != ANSWER_DONE)
		return verdict;
	proposal->path = request->path;
	proposal->folder = entry_folder(request->path);
	const int result =
		proposal->folder < 0
			? proposal->folder
			: entry_read(proposal->folder, basename(request->path), &proposal->before);
	const mode_t before = proposal->before.mode;
	if (result < 0 || (!before && !proposal->after.mode))
		return outcome(result ?: -ENOENT);
	if (before && (S_ISDIR(before) != S_ISDIR(replaces) || S_ISDIR(proposal->after.mode)))
		return outcome(-EEXIST);
	if (request->kind == GIT_PATH_CONFIG && S_ISREG(before) && S_ISREG(proposal->after.mode))
		proposal->after.mode = before;
	proposal->after.is_backdated = session_denies(request->session, request->path);
	verdict = judge(request, proposal);
	if (verdict.fact && may_hold)
		hold(request, proposal, &verdict);
	if (verdict.answer != ANSWER_DONE)
		return verdict;
	if (request->kind == GIT_PATH_FILE && !S_ISDIR(before | proposal->after.mode) &&
	    !verdict.is_in_new_checkout)
		remember_replaced(request->session, proposal);
	return outcome(changes_make(request->changes, request->session, proposal,
				    verdict.is_in_new_checkout));
}

/* Only a file in memory, which can neither hang a read nor change as it is being judged. */
static int read_content(int fd, struct buffer *into)
{
	if (fd < 0 || fcntl(fd, F_GET_SEALS) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return -EBADF;
	return fd_read_all(fd, LIMIT_CHECKED_BYTES, into);
}

static struct verdict handle_write(struct request *request)
{
	AUTO(proposal_done) struct proposal proposal = { .folder = -1 };
	const struct buffer *content = &proposal.after.content;
	const mode_t permissions = request->mode & S_IXUSR ? ACCESSPERMS : DEFFILEMODE;
	const int result = read_content(request->content, &proposal.after.content);

	if (result == -EFBIG)
		return refusal("it is protected, and over %d MiB", LIMIT_CHECKED_BYTES >> 20);
	if (result < 0 ||
	    (S_ISLNK(request->mode) && strlen(buffer_text(content)) != content->length))
		return outcome(result ?: -EINVAL);
	proposal.after.mode = S_ISLNK(request->mode)
				      ? S_IFLNK
				      : S_IFREG | (permissions & ~request->session->umask);
	return propose(request, &proposal, 0, true);
}

static struct verdict handle_remove(struct request *request)
{
	AUTO(proposal_done) struct proposal proposal = { .folder = -1 };

	return propose(request, &proposal, 0, false);
}

static struct verdict handle_remove_or_hold(struct request *request)
{
	AUTO(proposal_done) struct proposal proposal = { .folder = -1 };

	return propose(request, &proposal, 0, true);
}

static struct verdict handle_mkdir(struct request *request)
{
	AUTO(proposal_done) struct proposal proposal = { .folder = -1 };

	proposal.after.mode = S_IFDIR | (ACCESSPERMS & ~request->session->umask);
	return propose(request, &proposal, 0, false);
}

static struct verdict handle_rmdir(struct request *request)
{
	AUTO(proposal_done) struct proposal proposal = { .folder = -1 };

	return propose(request, &proposal, S_IFDIR, false);
}

/* Git flips this bit of a new config, to learn whether the filesystem keeps it. */
static struct verdict handle_chmod(struct request *request)
{
	AUTO(proposal_done) struct proposal proposal = { .path = request->path, .folder = -1 };
	AUTO_FREE char *git_dir = path_parent(request->path);
	const char *name = basename(request->path);

	if (request->kind != GIT_PATH_CONFIG || !is_new_module(request->session, git_dir) ||
	    !session_may_write(request->session, request->path, S_IFREG))
		return LEFT_TO_KERNEL;
	proposal.folder = entry_folder(request->path);
	if (proposal.folder < 0 || entry_read(proposal.folder, name, &proposal.before) < 0 ||
	    !S_ISREG(proposal.before.mode))
		return LEFT_TO_KERNEL;
	proposal.after.mode = (proposal.before.mode & ~S_IXUSR) | (request->mode & S_IXUSR);
	buffer_add(&proposal.after.content, proposal.before.content.data,
		   proposal.before.content.length);
	return outcome(changes_make(request->changes, request->session, &proposal, false));
}

static struct verdict handle_examine(struct request *request)
{
	return admit(request, S_IFREG);
}

static struct verdict handle_open(struct request *request)
{
	const struct verdict verdict = admit(request, S_IFREG);

	if (verdict.answer != ANSWER_DONE || request->kind != GIT_PATH_CONFIG_LOCK)
		return verdict;
	return (struct verdict){ .answer = ANSWER_LOCKED,
				 .result = changes_lock(request->changes, request->path) };
}

static struct verdict handle_move(struct request *request)
{
	const struct verdict verdict = admit(request, S_IFREG);

	return verdict.answer == ANSWER_DONE ? refusal("it is protected, and cannot be moved")
					     : verdict;
}

static struct verdict handle_unlock(struct request *request)
{
	changes_unlock(request->changes, request->path);
	return PASSED;
}

static struct verdict handle_undo(struct request *request)
{
	return outcome(changes_undo(request->changes, request->session, request->path));
}

static struct verdict handle_checkout(struct request *request)
{
	if (request->kind == GIT_PATH_POINTER)
		checkout_announce(request->session, request->path);
	return PASSED;
}

static const struct operation {
	const char *name;
	struct verdict (*handle)(struct request *request);
	bool needs_rules;
} operations[] = {
	{ "open", handle_open, true },
	{ "examine", handle_examine, true },
	{ "write", handle_write, true },
	{ "remove", handle_remove, true },
	{ "remove-or-hold", handle_remove_or_hold, true },
	{ "mkdir", handle_mkdir, true },
	{ "rmdir", handle_rmdir, true },
	{ "chmod", handle_chmod, true },
	{ "move", handle_move, true },
	{ "unlock", handle_unlock, false },
	{ "undo", handle_undo, false },
	{ "checkout", handle_checkout, false },
};

static const struct operation *find_operation(const struct message *request)
{
	if (json_get_integer(request->json, "v") != BROKER_VERSION)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(operations); i++)
		if (text_equal(json_get_text(request->json, "op"), operations[i].name))
			return &operations[i];
	return NULL;
}

bool request_needs_rules(const struct message *request)
{
	const struct operation *operation = find_operation(request);

	return operation && operation->needs_rules;
}

json_t *verdict_to_reply(struct verdict verdict, const char *held)
{
	json_t *reply =
		json_pack("{si si so ss?}", "answer", (int)verdict.answer, "errno", -verdict.result,
			  "why", json_from_bytes(verdict.why), "held", held);

	verdict_done(&verdict);
	return reply;
}

json_t *request_answer(struct session *session, struct changes *changes,
		       const struct message *message)
{
	const struct operation *operation = find_operation(message);
	AUTO_FREE char *path = json_to_bytes(json_object_get(message->json, "path"));

	if (!operation || !path || !path_is_normal(path) || !path[1])
		return verdict_to_reply(refusal("the broker does not understand the request. After "
						"an upgrade of cgfence, start the sandbox again"),
					NULL);
	struct request request = {
		.session = session,
		.changes = changes,
		.path = path,
		.kind = git_path_kind(path, &session->repositories.stores),
		.mode = (mode_t)json_get_integer(message->json, "mode"),
		.content = message->fd_count ? message->fds[0] : -1,
	};
	const struct verdict verdict = operation->handle(&request);
	return verdict_to_reply(verdict, *request.held ? request.held : NULL);
}
