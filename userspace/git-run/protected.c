#include "git-run/protected.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "git-run/filter.h"

void transaction_refuse(struct transaction *transaction, const char *path, const char *why,
			const char *held)
{
	*ARRAY_ADD(&transaction->refusals) = (struct refused_change){
		.path = xstrdup(path),
		.why = xstrdup(why ?: "it was refused"),
		.held = held ? xstrdup(held) : NULL,
	};
	transaction->must_stop |= !held;
}

static void forget_removal(struct transaction *transaction, const char *path)
{
	struct strlist *refused = &transaction->refused_removals;

	if (text_equal(transaction->removal, path))
		free(TAKE(transaction->removal));
	for (size_t i = refused->count; i-- > 0;)
		if (text_equal(refused->items[i], path)) {
			free(refused->items[i]);
			refused->items[i] = refused->items[--refused->count];
		}
}

static int change(struct transaction *transaction, const char *op, const char *path, mode_t mode,
		  int content)
{
	AUTO_REPLY struct reply reply = broker_ask(&transaction->broker, op, path, mode, content);

	if (reply.answer == ANSWER_KERNEL)
		return CONTINUE;
	if (reply.answer == ANSWER_REFUSED)
		transaction_refuse(transaction, path, reply.why, reply.held);
	else if (reply.result == 0)
		journal_brokered(&transaction->journal, path);
	return reply.result;
}

/* Git does not always look at the result, so a write that fails ends the command. */
static int write_content(struct transaction *transaction, const char *path, mode_t mode,
			 int content)
{
	forget_removal(transaction, path);
	const int result = change(transaction, "write", path, mode, content);

	if (result < 0 && result != CONTINUE)
		transaction_refuse(transaction, path, strerror(-result), NULL);
	return result;
}

int protected_change(struct transaction *transaction, const char *op, const struct call *call)
{
	return change(transaction, op, call->path, call->mode, -1);
}

/* Whether the broker could take a new content for it. If not, `ret_result` is the call's. */
static bool may_offer(struct transaction *transaction, const char *op, const char *path,
		      bool *ret_locked, int *ret_result)
{
	AUTO_REPLY struct reply reply = broker_ask(&transaction->broker, op, path, 0, -1);

	*ret_locked = reply.answer == ANSWER_LOCKED;
	*ret_result = reply.answer == ANSWER_KERNEL ? CONTINUE : reply.result;
	if (reply.answer == ANSWER_REFUSED)
		transaction_refuse(transaction, path, reply.why, NULL);
	return reply.answer != ANSWER_REFUSED && *ret_result == 0;
}

int protected_open(struct transaction *transaction, const struct call *call)
{
	bool is_lock;
	int result;

	if (!(call->flags & (O_EXCL | O_TRUNC)))
		return CONTINUE;
	if (!may_offer(transaction, "open", call->path, &is_lock, &result))
		return result;
	AUTO_CLOSE int content = memfd_create("draft", MFD_CLOEXEC);
	const int slot = content < 0 ? -errno : call_give_slot(call, content);
	if (slot < 0) {
		AUTO_FREE char *why = xasprintf("git cannot be given a descriptor for it: %s. "
						"`ulimit -n` must be at least %d",
						strerror(-slot), SLOT_FIRST + SLOT_COUNT);

		transaction_refuse(transaction, call->path, why, NULL);
		return slot;
	}
	*ARRAY_ADD(&transaction->drafts) = (struct draft){
		.path = xstrdup(call->path),
		.content = TAKE_FD(content),
		.pid = call->pid,
		.slot = slot,
		.mode = S_IFREG | call->mode,
		.is_lock = is_lock,
		.is_checkout = (call->flags & O_EXCL) && (call->flags & O_ACCMODE) == O_WRONLY,
	};
	return slot;
}

int protected_unlink(struct transaction *transaction, const char *path)
{
	bool unused;
	int result;

	if (may_offer(transaction, "examine", path, &unused, &result))
		transaction->removal = xstrdup(path);
	return result;
}

int protected_symlink(struct transaction *transaction, const struct call *call)
{
	AUTO_CLOSE int content = memory_file(call->second);

	return write_content(transaction, call->path, S_IFLNK, content);
}

int protected_replace(struct transaction *transaction, const struct call *call,
		      const struct stat *source)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_CLOSE int content = memfd_create("draft", MFD_CLOEXEC);
	int result = file_read(AT_FDCWD, call->path, LIMIT_CHECKED_BYTES, &bytes)
			     ?: fd_write_all(content, bytes.data, bytes.length);

	result = result ?: write_content(transaction, call->second, source->st_mode, content);
	if (result < 0)
		return result;
	journal_removing(&transaction->journal, call->path, source);
	return unlink(call->path) < 0 ? -errno : 0;
}

bool removal_is_pending(const struct transaction *transaction, const char *path)
{
	return text_equal(transaction->removal, path) ||
	       strlist_has(&transaction->refused_removals, path);
}

void removal_resolve(struct transaction *transaction, const struct call *next)
{
	const char *path = transaction->removal;

	if (!path)
		return;
	const bool is_made_anew = next && (next->kind == CALL_OPEN || next->kind == CALL_SYMLINK) &&
				  text_equal(next->path, path);
	AUTO_REPLY struct reply reply = { .answer = ANSWER_REFUSED };
	if (!is_made_anew)
		reply = broker_ask(&transaction->broker, "remove", path, 0, -1);
	if (reply.answer == ANSWER_DONE && reply.result == 0)
		journal_brokered(&transaction->journal, path);
	else
		strlist_add(&transaction->refused_removals, path);
	free(TAKE(transaction->removal));
}

void removals_hold(struct transaction *transaction)
{
	FOR_EACH(path, &transaction->refused_removals) {
		const int result = change(transaction, "remove-or-hold", *path, 0, -1);

		if (result < 0)
			transaction_refuse(transaction, *path,
					   strerror(result == CONTINUE ? EACCES : -result), NULL);
	}
	strlist_done(&transaction->refused_removals);
}

struct draft *draft_find(const struct transaction *transaction, const struct call *call)
{
	const bool by_slot = call->kind == CALL_FSTAT || call->kind == CALL_CLOSE;

	FOR_EACH(draft, &transaction->drafts)
		if (by_slot ? draft->pid == call->pid && draft->slot == call->fd
			    : draft->is_lock && text_equal(draft->path, call->path))
			return draft;
	return NULL;
}

void draft_drop(struct transaction *transaction, struct draft *draft)
{
	free(draft->path);
	close_fd(&draft->content);
	*draft = transaction->drafts.items[--transaction->drafts.count];
}

/* Returns whether the real file has the draft's content now. */
static bool submit(struct transaction *transaction, struct draft *draft, const char *path)
{
	const size_t refused = transaction->refusals.count;

	if (write_content(transaction, path, draft->mode, draft->content) == CONTINUE)
		transaction_refuse(transaction, path, strerror(EACCES), NULL);
	draft_drop(transaction, draft);
	return transaction->refusals.count == refused;
}

static int handle_lock(struct transaction *transaction, struct draft *draft,
		       const struct call *call)
{
	if (call->kind == CALL_CLOSE)
		draft->slot = -1;
	if (call->kind == CALL_RENAME) {
		submit(transaction, draft, call->second);
		return 0;
	}
	if (call->kind == CALL_UNLINK) {
		AUTO_REPLY struct reply reply =
			broker_ask(&transaction->broker, "unlock", draft->path, 0, -1);

		draft_drop(transaction, draft);
		return reply.result;
	}
	return call->kind == CALL_CHMOD ? 0 : CONTINUE;
}

void draft_handle(struct transaction *transaction, struct draft *draft, const struct call *call)
{
	AUTO_FREE char *path = xstrdup(draft->path);
	struct stat status;
	int result = CONTINUE;

	if (draft->is_lock) {
		result = handle_lock(transaction, draft, call);
	} else if (call->kind == CALL_CLOSE) {
		submit(transaction, draft, path);
	} else if (draft->is_checkout && submit(transaction, draft, path) &&
		   lstat(path, &status) == 0) {
		call_return_status(call, &status);
		return;
	}
	if (transaction->must_stop)
		return;
	if (result == CONTINUE)
		call_continue(call->listener, call->id);
	else
		call_return(call, result);
}
