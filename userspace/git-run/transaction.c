#include "git-run/transaction.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "git-run/protected.h"

/* Many commands that could write do not, and then need no daemon. */
static bool load(struct transaction *transaction, const char *path)
{
	struct error error;

	if (transaction->is_loaded)
		return true;
	if (forecast_load(&transaction->forecast, &error) < 0) {
		AUTO_FREE char *why = xasprintf("the sandbox's rules cannot be had (%s). Try again "
						"once cgfenced is running",
						error.text);

		transaction_refuse(transaction, path, why, NULL);
		return false;
	}
	transaction->broker.socket_path = forecast_broker_socket(&transaction->forecast);
	transaction->broker.home = transaction->forecast.rules.policy.home;
	return transaction->is_loaded = true;
}

static bool has_objects(const char *folder)
{
	for (const char *at = folder; (at = strstr(at, "/objects"));) {
		const int length = (int)(at - folder);

		at += strlen("/objects");
		if (*at && *at != '/')
			continue;
		AUTO_FREE char *head = xasprintf("%.*s/HEAD", length, folder);
		if (access(head, F_OK) == 0)
			return true;
	}
	return false;
}

/* An object is only ever added or packed, so there is nothing to check or to take back. */
static bool is_object(struct transaction *transaction, const char *path)
{
	if (!is_in_folder(path, transaction->folder)) {
		free(transaction->folder);
		transaction->folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));
		transaction->folder_has_objects = has_objects(transaction->folder);
	}
	return transaction->folder_has_objects;
}

static bool refuses(struct transaction *transaction, const char *path, mode_t type, bool is_removal)
{
	return forecast_refuses(&transaction->forecast, path, type & S_IFMT, is_removal);
}

static bool exists(const struct transaction *transaction, const char *path, struct stat *ret)
{
	return !removal_is_pending(transaction, path) && lstat(path, ret) == 0;
}

/* The broker lets a repository that starts in an empty folder check out whole. */
static void announce_checkout(struct transaction *transaction, const char *path)
{
	if (text_equal(basename(path), ".git")) {
		struct reply reply = broker_ask(&transaction->broker, "checkout", path, 0, -1);

		reply_done(&reply);
	}
}

static int handle_open(struct transaction *transaction, const struct call *call)
{
	const char *path = call->path;
	struct stat status;
	const bool is_surely_new = (call->flags & O_EXCL) &&
				   is_in_folder(path, transaction->new_folder) &&
				   !strstr(path, ".git/");
	const bool is_there = !is_surely_new && exists(transaction, path, &status);

	if (is_there ? (call->flags & O_EXCL) || !S_ISREG(status.st_mode)
		     : !(call->flags & O_CREAT))
		return CONTINUE;
	if (!is_there)
		announce_checkout(transaction, path);
	if (refuses(transaction, path, S_IFREG, false))
		return protected_open(transaction, call);
	if (is_there)
		journal_opening(&transaction->journal, path, &status,
				(call->flags & (O_APPEND | O_TRUNC)) == O_APPEND);
	else
		journal_making(&transaction->journal, path, false);
	return CONTINUE;
}

static int handle_mkdir(struct transaction *transaction, const struct call *call)
{
	struct stat status;

	if (lstat(call->path, &status) == 0)
		return CONTINUE;
	announce_checkout(transaction, call->path);
	if (refuses(transaction, call->path, S_IFDIR, false))
		return protected_change(transaction, "mkdir", call);
	journal_making(&transaction->journal, call->path, true);
	free(transaction->new_folder);
	transaction->new_folder = xstrdup(call->path);
	return CONTINUE;
}

static int handle_symlink(struct transaction *transaction, const struct call *call)
{
	struct stat status;

	call_cache_done(&transaction->cache);
	if (exists(transaction, call->path, &status))
		return CONTINUE;
	if (refuses(transaction, call->path, S_IFLNK, false))
		return protected_symlink(transaction, call);
	journal_making(&transaction->journal, call->path, false);
	return CONTINUE;
}

static int handle_unlink(struct transaction *transaction, const struct call *call)
{
	struct stat status;

	if (removal_is_pending(transaction, call->path))
		return -ENOENT;
	if (lstat(call->path, &status) < 0 || S_ISDIR(status.st_mode))
		return CONTINUE;
	if (S_ISLNK(status.st_mode))
		call_cache_done(&transaction->cache);
	if (refuses(transaction, call->path, status.st_mode, true))
		return protected_unlink(transaction, call->path);
	journal_removing(&transaction->journal, call->path, &status);
	return CONTINUE;
}

static bool has_entries(const char *path)
{
	AUTO_DIR DIR *folder = folder_open(AT_FDCWD, path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			return true;
	return false;
}

static int handle_rmdir(struct transaction *transaction, const struct call *call)
{
	struct stat status;

	if (lstat(call->path, &status) < 0 || !S_ISDIR(status.st_mode))
		return CONTINUE;
	call_cache_done(&transaction->cache);
	/* Git tries every folder above a removed file, which is no reason for a denial. */
	if (refuses(transaction, call->path, S_IFDIR, true))
		return has_entries(call->path) ? -ENOTEMPTY
					       : protected_change(transaction, "rmdir", call);
	journal_removing(&transaction->journal, call->path, &status);
	return CONTINUE;
}

static void record_rename(struct transaction *transaction, const struct call *call,
			  const struct stat *source)
{
	struct stat target;

	if (lstat(call->second, &target) == 0)
		journal_removing(&transaction->journal, call->second, &target);
	else if (!S_ISDIR(source->st_mode))
		journal_making(&transaction->journal, call->second, false);
	if (S_ISDIR(source->st_mode))
		journal_moving_folder(&transaction->journal, call->path, call->second);
	else
		journal_removing(&transaction->journal, call->path, source);
}

static int handle_rename(struct transaction *transaction, const struct call *call)
{
	struct stat source;

	if (text_equal(basename(call->second), "index")) {
		removals_hold(transaction);
		transaction->must_stop |= transaction->refusals.count > 0;
	}
	if (transaction->must_stop || lstat(call->path, &source) < 0)
		return CONTINUE;
	if (!S_ISREG(source.st_mode))
		call_cache_done(&transaction->cache);
	if (refuses(transaction, call->path, source.st_mode, false))
		return protected_change(transaction, "move", call);
	if (S_ISREG(source.st_mode) && refuses(transaction, call->second, S_IFREG, false))
		return protected_replace(transaction, call, &source);
	record_rename(transaction, call, &source);
	return CONTINUE;
}

static int handle_chmod(struct transaction *transaction, const struct call *call)
{
	struct stat status;

	if (lstat(call->path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !refuses(transaction, call->path, S_IFREG, false))
		return CONTINUE;
	return protected_change(transaction, "chmod", call);
}

static int (*const handlers[])(struct transaction *transaction, const struct call *call) = {
	[CALL_OPEN] = handle_open,   [CALL_UNLINK] = handle_unlink, [CALL_RMDIR] = handle_rmdir,
	[CALL_MKDIR] = handle_mkdir, [CALL_RENAME] = handle_rename, [CALL_SYMLINK] = handle_symlink,
	[CALL_CHMOD] = handle_chmod,
};

static int handle_path(struct transaction *transaction, const struct call *call)
{
	if (is_object(transaction, call->path) || !load(transaction, call->path))
		return CONTINUE;
	return handlers[call->kind](transaction, call);
}

bool transaction_handle(struct transaction *transaction, const struct call *call)
{
	const bool has_path = call->kind != CALL_OTHER && call->path;

	if (has_path && transaction->must_stop)
		return false;
	if (has_path)
		removal_resolve(transaction, call);
	struct draft *draft = call->kind == CALL_OTHER || transaction->must_stop
				      ? NULL
				      : draft_find(transaction, call);
	if (draft) {
		draft_handle(transaction, draft, call);
		return !transaction->must_stop;
	}
	const int result = has_path ? handle_path(transaction, call) : CONTINUE;
	if (has_path && transaction->must_stop)
		return false;
	if (result == CONTINUE)
		call_continue(call->listener, call->id);
	else
		call_return(call, result);
	return true;
}

void transaction_settle(struct transaction *transaction)
{
	if (transaction->must_stop)
		return;
	removal_resolve(transaction, NULL);
	removals_hold(transaction);
}

void transaction_done(struct transaction *transaction)
{
	while (transaction->drafts.count)
		draft_drop(transaction, transaction->drafts.items);
	FOR_EACH(refusal, &transaction->refusals) {
		free(refusal->path);
		free(refusal->why);
		free(refusal->held);
	}
	free(transaction->drafts.items);
	free(transaction->refusals.items);
	forecast_done(&transaction->forecast);
	broker_link_done(&transaction->broker);
	journal_done(&transaction->journal);
	call_cache_done(&transaction->cache);
	strlist_done(&transaction->refused_removals);
	free(transaction->removal);
	free(transaction->folder);
	free(transaction->new_folder);
}
