#include "keeper/mcp.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_object_file.h"

#define MEMBER "mcpOAuth"
#define LARGEST_COPY (1 << 20)

/* The sandbox could put a link to another file of the user's there. */
static json_t *read_copy(const char *path)
{
	const struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC,
				      .resolve = RESOLVE_NO_SYMLINKS };
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	AUTO_BUFFER struct buffer text = { 0 };
	struct error unused;

	return fd < 0 || fd_read_all(fd, LARGEST_COPY, &text) < 0
		       ? NULL
		       : json_object_parse(&text, &unused);
}

void mcp_save_changes(const struct store *store, struct mcp_logins *logins)
{
	json_auto_t *copy = read_copy(logins->copy);
	json_auto_t *changed = json_object();
	const char *server;
	json_t *login;
	struct error unused;

	json_object_foreach(json_object_get(copy, MEMBER), server, login)
		if (!json_equal(login, json_object_get(logins->known, server)))
			json_object_set(changed, server, login);
	json_auto_t *changes = json_pack("{sO}", MEMBER, changed);

	if (json_object_size(changed) && store_update(store, changes, &unused) == 0)
		json_object_update(logins->known, changed);
}
