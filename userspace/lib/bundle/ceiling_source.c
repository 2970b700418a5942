#include "bundle/ceiling_source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "cgfence/limits.h"

#define KEPT_FILE RUN_DIR "/ceiling.json"
#define KEPT_FORMAT 1

json_t *ceiling_source(const char *name, const char *text, bool trial)
{
	return json_pack("{so so sb}", "name", json_from_bytes(name), "text", json_from_bytes(text),
			 "trial", trial);
}

int ceiling_source_read(const char *path, json_t **ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, LIMIT_POLICY_BYTES, &text);
	char link;

	if (result == -EFBIG)
		return fail(error, result,
			    "%s:1:1: it is larger than %d bytes; merge rules into wider ones", path,
			    LIMIT_POLICY_BYTES);
	/* A symlink that leads nowhere is a ceiling that has gone missing, not the lack of one. */
	if (result < 0)
		return fail(error, readlink(path, &link, 1) > 0 ? -EIO : result,
			    "cannot read %s: %s", path, strerror(-result));
	if (strlen(buffer_text(&text)) != text.length)
		return fail(error, -EINVAL, "%s:1:1: it holds a NUL byte; save it as UTF-8", path);
	*ret = ceiling_source(path, buffer_text(&text), false);
	return 0;
}

int ceiling_source_keep(const json_t *source)
{
	if (!source)
		return unlink(KEPT_FILE) < 0 && errno != ENOENT ? -errno : 0;
	json_auto_t *kept = json_pack("{si sO}", "v", KEPT_FORMAT, "source", source);
	AUTO_FREE char *line = json_to_line(kept);
	return file_replace(KEPT_FILE, line, 0644);
}

json_t *ceiling_source_kept(void)
{
	json_auto_t *kept = json_load_file(KEPT_FILE, 0, NULL);

	return json_get_integer(kept, "v") == KEPT_FORMAT
		       ? json_incref(json_object_get(kept, "source"))
		       : NULL;
}
