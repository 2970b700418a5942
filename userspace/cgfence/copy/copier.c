#include "cgfence/copy/copier.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/limits.h"

/* A smaller file is read once and written to both the copy and the baseline. */
#define SMALL_BYTES (1 << 16)
/* Sharing a single block costs more than writing it. */
#define BLOCK_BYTES 4096

static int copy_entry(struct copier *copier, int from, int to, const char *name, mode_t type);

static int leave_out(struct copier *copier)
{
	*strmap_slot(&copier->left_out, copier->path.data) = copier;
	strlist_add(&copier->left_out_list, copier->path.data);
	return 0;
}

bool copier_left_out(const struct copier *copier, const char *path)
{
	AUTO_FREE char *above = xstrdup(path);

	for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
		if (strmap_get(&copier->left_out, above))
			return true;
	return false;
}

static int failed(const struct copier *copier, int code)
{
	return fail(copier->error, code, "cannot copy %s to %s: %s", copier->path.data,
		    copier->copy->folder, strerror(-code));
}

/* The user may be at work in the folder, and need not be able to read all of it. */
static int not_opened(struct copier *copier, int code)
{
	if (tree_is_missing(code))
		return 0;
	return code == -EACCES || code == -EPERM ? leave_out(copier) : failed(copier, code);
}

static struct baseline_entry *record(struct copier *copier, struct node node)
{
	struct baseline_entry *entry = baseline_add(
		&copier->baseline, copier->path.data + strlen(copier->copy->original) + 1);

	entry->node = node;
	return entry;
}

static int fill_file(struct copier *copier, struct content *from, int to, int64_t *ret_kept_at)
{
	struct transfer *transfer = copier->transfer;

	if (from->size >= SMALL_BYTES) {
		const int result = content_copy(transfer, from, to);

		return result < 0 || copier->in_git
			       ? result
			       : baseline_keep(&copier->baseline, transfer, from, ret_kept_at);
	}
	const bool cloned = from->size > BLOCK_BYTES && content_clone(transfer, from->fd, to, 0);
	transfer_count(transfer, from->size);
	if (cloned && copier->in_git)
		return 0;
	int result = content_read(from, &copier->bytes);
	from->size = copier->bytes.length;
	if (result == 0 && !cloned)
		result = fd_write_all(to, copier->bytes.data, copier->bytes.length);
	return result < 0 || copier->in_git
		       ? result
		       : baseline_keep_bytes(&copier->baseline, &copier->bytes, ret_kept_at);
}

static int copy_file(struct copier *copier, int from, int to, const char *name)
{
	struct stat status, made;
	AUTO_CONTENT struct content source = { .fd = tree_open_file(from, name, &status) };
	int64_t kept_at = NOT_KEPT;

	if (source.fd < 0)
		return not_opened(copier, source.fd);
	struct node node = node_from_status(&status);
	const mode_t mode = node.mode & ACCESSPERMS;
	AUTO_CLOSE int fd = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return errno == EEXIST && copier->in_git ? 0 : failed(copier, -errno);
	source.size = node.size;
	copier->transfer->files++;
	const int result = fill_file(copier, &source, fd, &kept_at);
	if (result < 0)
		return failed(copier, result);
	if (futimens(fd, (struct timespec[]){ status.st_atim, status.st_mtim }) < 0 ||
	    fstat(fd, &made) < 0)
		return failed(copier, -errno);
	/* A default ACL acts like a umask. */
	if ((made.st_mode & ACCESSPERMS) != mode && (fchmod(fd, mode) < 0 || fstat(fd, &made) < 0))
		return failed(copier, -errno);
	if (!copier->in_git) {
		node.size = source.size;
		struct baseline_entry *entry = record(copier, node);
		entry->in_copy = node_from_status(&made).stamp;
		entry->kept_at = kept_at;
	}
	return 0;
}

static int copy_link(struct copier *copier, int from, int to, const char *name)
{
	AUTO_NODE struct node node = { 0 };
	const int result = node_read(from, name, &node);

	if (result < 0 || !node.link)
		return not_opened(copier, result ?: -ENOENT);
	if (symlinkat(node.link, to, name) < 0)
		return errno == EEXIST && copier->in_git ? 0 : failed(copier, -errno);
	if (!copier->in_git) {
		record(copier, node);
		node.link = NULL;
	}
	return 0;
}

static int copy_entries(struct copier *copier, DIR *from, int to, copier_filter *wanted)
{
	for (const struct dirent *entry; (entry = tree_next(from));) {
		const int result = wanted && !wanted(entry->d_name)
					   ? 0
					   : copy_entry(copier, dirfd(from), to, entry->d_name,
							DTTOIF(entry->d_type));

		if (result < 0)
			return result;
	}
	return errno ? failed(copier, -errno) : 0;
}

/* A folder that may not be read is made only if an `except` leaves something in it. */
static int copy_folder(struct copier *copier, int from, int to, const char *name, bool readable)
{
	AUTO_DIR DIR *source = tree_list(from, name);
	struct stat status;

	if (!source || fstat(dirfd(source), &status) < 0)
		return not_opened(copier, -errno);
	if (copier->depth == LIMIT_COPY_DEPTH)
		return fail(copier->error, -ELOOP,
			    "%.200s... is more than %d folders deep. Deny it in the policy, or "
			    "remove it",
			    copier->path.data, LIMIT_COPY_DEPTH);
	if (mkdirat(to, name, S_IRWXU) < 0 && errno != EEXIST)
		return failed(copier, -errno);
	AUTO_CLOSE int fd = tree_open(to, name, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return failed(copier, fd);
	const struct node node = node_from_status(&status);
	copier->depth++;
	const int result =
		copy_entries(copier, source, fd, name_is_git(name) ? checkout_wants : NULL);
	copier->depth--;
	if (result < 0)
		return result;
	if (!readable && unlinkat(to, name, AT_REMOVEDIR) == 0)
		return leave_out(copier);
	if (fchmod(fd, node.mode & ACCESSPERMS) < 0 ||
	    futimens(fd, (struct timespec[]){ status.st_atim, status.st_mtim }) < 0)
		return failed(copier, -errno);
	if (!copier->in_git)
		record(copier, node);
	return 0;
}

static bool is_lock(const char *name)
{
	return text_equal(strrchr(name, '.'), ".lock");
}

static int copy_by_type(struct copier *copier, int from, int to, const char *name, mode_t type)
{
	const bool readable = path_filter_lets_read(copier->filter, copier->path.data, type) &&
			      folded_filter_lets_read(copier->folded, copier->path.data, type);

	if (copier->path.length >= PATH_MAX)
		return failed(copier, -ENAMETOOLONG);
	if (copier->in_git ? S_ISREG(type) && is_lock(name)
			   : text_after(name, STAGING_PREFIX) != NULL)
		return 0;
	if (!readable && (!S_ISDIR(type) || path_filter_closes(copier->filter, copier->path.data)))
		return leave_out(copier);
	if (S_ISDIR(type))
		return copy_folder(copier, from, to, name, readable);
	if (S_ISLNK(type))
		return copy_link(copier, from, to, name);
	return S_ISREG(type) ? copy_file(copier, from, to, name) : 0;
}

static int copy_entry(struct copier *copier, int from, int to, const char *name, mode_t type)
{
	const size_t length = copier->path.length;
	const bool was_in_git = copier->in_git;
	const bool enters_git = !was_in_git && name_is_git(name);

	if (enters_git)
		strlist_add(&copier->checkouts, copier->path.data);
	buffer_add_byte(&copier->path, '/');
	buffer_add_text(&copier->path, name);
	if (enters_git)
		record(copier, (struct node){ .mode = S_IFDIR });
	copier->in_git |= enters_git;
	const int result = copy_by_type(copier, from, to, name, type);
	copier->in_git = was_in_git;
	copier->path.data[copier->path.length = length] = '\0';
	return result;
}

static void start_at(struct copier *copier, const char *path)
{
	copier->path.length = 0;
	buffer_add_text(&copier->path, path);
}

int copier_fill(struct copier *copier, const char *from, int to, copier_filter *wanted)
{
	AUTO_CLOSE int root = tree_open_root(from);

	start_at(copier, from);
	if (root < 0)
		return failed(copier, root);
	AUTO_DIR DIR *source = tree_list(root, "");
	return source ? copy_entries(copier, source, to, wanted) : failed(copier, -errno);
}

int copier_take(struct copier *copier, const char *from, const char *name, int to)
{
	AUTO_CLOSE int root = tree_open_root(from);

	start_at(copier, from);
	return root < 0 ? not_opened(copier, root) : copy_entry(copier, root, to, name, S_IFREG);
}
