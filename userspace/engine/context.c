#include "engine/context.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strmap.h"
#include "base/text.h"
#include "cgfence/limits.h"

#define CHUNK_BYTES (64 << 10)
#define TAR_BLOCK 512
#define IGNORE_FILE ".dockerignore"

struct copier {
	const struct context_plan *plan;
	struct archive *from, *to;
	struct strmap links;
	struct buffer dockerfile, ignored;
	bool has_dockerfile;
	uint64_t bytes;
};

static void copier_done(struct copier *copier)
{
	archive_read_free(copier->from);
	archive_write_free(copier->to);
	strmap_done(&copier->links);
	buffer_done(&copier->dockerfile);
	buffer_done(&copier->ignored);
}

static struct archive *start_writing(int file)
{
	struct archive *archive = archive_write_new();

	archive_write_set_format_gnutar(archive);
	archive_write_open_fd(archive, file);
	return archive;
}

static int cannot_write(struct archive *archive, struct error *error)
{
	return fail(error, FAILED, "cgfence: cannot write the build's context in /var/tmp: %s",
		    archive_error_string(archive) ?: "it is full");
}

static int add_file(struct archive *archive, const char *name, const char *text,
		    struct error *error)
{
	struct archive_entry *entry = archive_entry_new();

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0755);
	archive_entry_set_size(entry, (la_int64_t)strlen(text));
	const bool is_written = archive_write_header(archive, entry) == ARCHIVE_OK &&
				archive_write_data(archive, text, strlen(text)) >= 0;

	archive_entry_free(entry);
	return is_written ? 0 : cannot_write(archive, error);
}

int context_of_one_file(int to, const char *name, const char *text, struct error *error)
{
	struct archive *archive = start_writing(to);
	int result = add_file(archive, name, text, error);

	if (result == 0 && archive_write_close(archive) != ARCHIVE_OK)
		result = cannot_write(archive, error);
	archive_write_free(archive);
	return result;
}

/* NULL if it leads out of the context. Podman unpacks on the host, and would follow a link. */
static char *plain_name(const struct strmap *links, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path ?: "..");
	AUTO_BUFFER struct buffer name = { 0 };

	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (!*part || text_equal(part, "."))
			continue;
		if (text_equal(part, "..") || (name.length && strmap_get(links, name.data)))
			return NULL;
		buffer_printf(&name, "%s%s", name.length ? "/" : "", part);
	}
	return strmap_get(links, buffer_text(&name)) ? NULL : buffer_take(&name);
}

/* Into the new archive, `kept`, or both. */
static int copy_data(struct copier *copier, bool is_copied, struct buffer *kept,
		     struct error *error)
{
	char bytes[CHUNK_BYTES];
	la_ssize_t length;

	while ((length = archive_read_data(copier->from, bytes, sizeof(bytes))) > 0) {
		if (kept && kept->length + (size_t)length > LIMIT_ENGINE_JSON_BYTES)
			return fail(error, REFUSED,
				    "a build whose Dockerfile or " IGNORE_FILE
				    " is larger than %d MiB",
				    LIMIT_ENGINE_JSON_BYTES >> 20);
		if (kept)
			buffer_add(kept, bytes, (size_t)length);
		if (is_copied && archive_write_data(copier->to, bytes, (size_t)length) != length)
			return cannot_write(copier->to, error);
	}
	return length < 0 ? fail(error, MALFORMED, "cgfence: the build's context is damaged") : 0;
}

static int copy_entry(struct copier *copier, struct archive_entry *entry, const char *dockerfile,
		      struct error *error)
{
	AUTO_FREE char *name = plain_name(&copier->links, archive_entry_pathname(entry));
	const char *other = archive_entry_hardlink(entry);
	AUTO_FREE char *original = other ? plain_name(&copier->links, other) : NULL;
	const unsigned type = archive_entry_filetype(entry);

	if (!name || (other ? !original : type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK))
		return fail(
			error, REFUSED,
			"a build whose context has %.200s, which leads out of it or is a device",
			archive_entry_pathname(entry) ?: "a name");
	copier->bytes += (uint64_t)archive_entry_size(entry) + CHUNK_BYTES / 64;
	if (archive_entry_size(entry) < 0 || copier->bytes > LIMIT_ENGINE_ARCHIVE_BYTES)
		return fail(error, REFUSED, "a build whose context is larger than %llu GiB",
			    LIMIT_ENGINE_ARCHIVE_BYTES >> 30);
	const bool is_dockerfile = text_equal(name, dockerfile) && type == AE_IFREG && !other;
	AUTO_FREE char *top = xstrndup(name, strcspn(name, "/"));
	if (text_equal(name, IGNORE_FILE))
		return copy_data(copier, false, &copier->ignored, error);
	if (!*name || text_equal(top, IGNORE_FILE) || text_equal(top, ".containerignore") ||
	    text_after(top, OWN_DOCKERFILE))
		return 0;
	if (type == AE_IFLNK)
		*strmap_slot(&copier->links, name) = copier;
	if (is_dockerfile)
		buffer_done(&copier->dockerfile);
	copier->has_dockerfile |= is_dockerfile;
	archive_entry_set_pathname(entry, name);
	archive_entry_set_hardlink(entry, original);
	if (archive_write_header(copier->to, entry) < ARCHIVE_WARN)
		return cannot_write(copier->to, error);
	return copy_data(copier, true, is_dockerfile ? &copier->dockerfile : NULL, error);
}

static int copy_entries(struct copier *copier, struct error *error)
{
	AUTO_FREE char *dockerfile = plain_name(&copier->links, copier->plan->dockerfile);
	struct archive_entry *entry;
	int status = archive_read_open_fd(copier->from, copier->plan->from, CHUNK_BYTES),
	    result = 0;

	while (result == 0 && (status == ARCHIVE_OK || status == ARCHIVE_WARN)) {
		status = archive_read_next_header(copier->from, &entry);
		if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
			result = copy_entry(copier, entry, dockerfile, error);
	}
	if (result == 0 && status != ARCHIVE_EOF)
		return fail(error, MALFORMED, "cgfence: the build's context is no tar archive: %s",
			    archive_error_string(copier->from) ?: "");
	if (result == 0 && !copier->has_dockerfile)
		return fail(error, MALFORMED,
			    "cgfence: the build's context has no regular file %.200s",
			    copier->plan->dockerfile);
	return result;
}

/* Docker's client leaves the last block unfilled when it adds a Dockerfile from elsewhere. */
static int fill_last_block(int file, struct error *error)
{
	struct stat status;

	if (fstat(file, &status) < 0 || ftruncate(file, roundup(status.st_size, TAR_BLOCK)) < 0)
		return fail(error, FAILED, "cgfence: /var/tmp is full");
	return 0;
}

int context_rewrite(const struct context_plan *plan, struct error *error)
{
	AUTO(copier_done)
	struct copier copier = { .plan = plan,
				 .from = archive_read_new(),
				 .to = start_writing(plan->to) };
	AUTO_BUFFER struct buffer dockerfile = { 0 };

	archive_read_support_format_tar(copier.from);
	archive_read_support_filter_gzip(copier.from);
	int result = fill_last_block(plan->from, error) ?: copy_entries(&copier, error)
			     ?: plan->edit(plan->context, buffer_text(&copier.dockerfile),
					   &dockerfile, error);

	buffer_add_text(&copier.ignored, "\n" OWN_DOCKERFILE "\n" IGNORE_FILE "\n");
	result = result ?: add_file(copier.to, IGNORE_FILE, buffer_text(&copier.ignored), error);
	result = result ?: add_file(copier.to, OWN_DOCKERFILE, buffer_text(&dockerfile), error);
	if (result == 0 && archive_write_close(copier.to) != ARCHIVE_OK)
		return cannot_write(copier.to, error);
	return result;
}
