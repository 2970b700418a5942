#include "cgfence/broker/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/broker/repositories.h"
#include "cgfence/copy/tree.h"
#include "cgfence/limits.h"

#define MOST_LOCKS 8

static struct held_lock *find_lock(const struct changes *changes, const char *path)
{
	FOR_EACH(lock, &changes->locks)
		if (text_equal(lock->path, path))
			return lock;
	return NULL;
}

int changes_lock(struct changes *changes, const char *path)
{
	AUTO_CLOSE int folder = changes->locks.count < MOST_LOCKS ? entry_folder(path) : -ENOLCK;

	if (folder < 0)
		return folder;
	AUTO_CLOSE int fd =
		openat(folder, basename(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	ARRAY_PUSH(&changes->locks, (struct held_lock){ xstrdup(path), TAKE_FD(folder) });
	return 0;
}

static void forget_lock(struct changes *changes, struct held_lock *lock)
{
	free(lock->path);
	close_fd(&lock->folder);
	*lock = changes->locks.items[--changes->locks.count];
}

void changes_unlock(struct changes *changes, const char *path)
{
	struct held_lock *lock = find_lock(changes, path);

	if (!lock)
		return;
	unlinkat(lock->folder, basename(lock->path), 0);
	forget_lock(changes, lock);
}

static bool is_same_file(const struct entry_state *state, const struct stat *status)
{
	return state->device == status->st_dev && state->inode == status->st_ino;
}

/* By a rename, so that no git ever finds the config missing. The draft's name is protected. */
static int replace_locked(struct changes *changes, struct held_lock *lock,
			  const struct proposal *proposal)
{
	AUTO_FREE char *draft = xasprintf("%s.new", basename(lock->path));
	const int folder = proposal->folder;
	const char *lock_name = basename(lock->path);

	unlinkat(folder, draft, 0);
	int result = entry_make(folder, draft, &proposal->after);
	if (result == 0 && renameat(folder, draft, folder, basename(proposal->path)) < 0)
		result = -errno;
	if (result < 0)
		unlinkat(folder, draft, 0);
	unlinkat(lock->folder, lock_name, 0);
	forget_lock(changes, lock);
	return result;
}

static int replace(int folder, const char *name, const struct entry_state *before,
		   const struct entry_state *after)
{
	int result = entry_remove(folder, name, before->mode);

	if (result < 0)
		return result;
	result = entry_make(folder, name, after);
	if (result < 0)
		entry_make(folder, name, before);
	return result;
}

/* Notes which inode the new entry got. Unless it can be followed, it cannot stay. */
static int settle(struct session *session, int folder, const char *name, struct entry_state *state,
		  bool is_followed)
{
	struct stat status;

	if (!state->mode)
		return 0;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	state->device = status.st_dev;
	state->inode = status.st_ino;
	const int result = is_followed ? followed_add(&session->placed, folder, name) : 0;
	if (result < 0)
		entry_remove(folder, name, state->mode);
	return result;
}

static bool protects_draft(const struct session *session, const char *lock_path)
{
	AUTO_FREE char *draft = xasprintf("%s.new", lock_path);

	return session_protects(session, draft);
}

int changes_make(struct changes *changes, struct session *session, struct proposal *proposal,
		 bool is_followed)
{
	const char *name = basename(proposal->path);
	AUTO_FREE char *lock_path = xasprintf("%s.lock", proposal->path);
	struct held_lock *lock = find_lock(changes, lock_path);

	changes->bytes += sizeof(struct made_change) + proposal->before.content.length;
	if (changes->bytes > LIMIT_UNDO_BYTES)
		return -ENOMEM;
	int result = lock && protects_draft(session, lock_path)
			     ? replace_locked(changes, lock, proposal)
			     : replace(proposal->folder, name, &proposal->before, &proposal->after);
	changes_unlock(changes, lock_path);
	result = result ?: settle(session, proposal->folder, name, &proposal->after, is_followed);
	if (result < 0)
		return result;
	buffer_done(&proposal->after.content);
	ARRAY_PUSH(&changes->made, (struct made_change){ xstrdup(proposal->path), proposal->before,
							 proposal->after, is_followed });
	proposal->before = (struct entry_state){ 0 };
	return 0;
}

static void made_change_done(struct made_change *change)
{
	free(change->path);
	entry_state_done(&change->before);
}

/* Meanwhile another command may have emptied the git folder, and the sandbox refilled it. */
static bool leads_to_repository(const char *pointer)
{
	AUTO_FREE char *top = path_parent(pointer);
	AUTO_FREE char *git_dir = checkout_git_dir(top);
	AUTO_FREE char *common = git_dir ? git_dir_common(git_dir) : NULL;
	AUTO_FREE char *config = common ? path_join(common, "config") : NULL;

	return config && access(config, F_OK) == 0;
}

/* An earlier change to the same path is taken back next, and must know the file again. */
static void pass_inode_on(struct changes *changes, const struct made_change *undone)
{
	for (size_t i = changes->made.count; i-- > 0;) {
		struct made_change *earlier = &changes->made.items[i];

		if (text_equal(earlier->path, undone->path)) {
			earlier->after.device = undone->before.device;
			earlier->after.inode = undone->before.inode;
			return;
		}
	}
}

int changes_undo(struct changes *changes, struct session *session, const char *path)
{
	if (!changes->made.count)
		return -ENOENT;
	AUTO(made_change_done) struct made_change last = changes->made.items[--changes->made.count];
	AUTO_CLOSE int folder = text_equal(last.path, path) ? entry_folder(path) : -ENOENT;
	const char *name = basename(path);
	struct stat status;

	if (folder < 0)
		return folder;
	const bool exists = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
	if (last.after.mode ? !exists || !is_same_file(&last.after, &status) : exists)
		return -ESTALE;
	int result = replace(folder, name, &last.after, &last.before);
	result = result ?: settle(session, folder, name, &last.before, last.is_followed);
	if (result == 0 && last.before.mode && text_equal(name, ".git") &&
	    !leads_to_repository(path))
		return entry_remove(folder, name, last.before.mode) ?: -ESTALE;
	pass_inode_on(changes, &last);
	return result;
}

void changes_done(struct changes *changes)
{
	while (changes->locks.count)
		changes_unlock(changes, changes->locks.items->path);
	FOR_EACH(change, &changes->made)
		made_change_done(change);
	free(changes->made.items);
	free(changes->locks.items);
	*changes = (struct changes){ 0 };
}
