/* journald's native protocol. libsystemd would hide it from us when journald is not there. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/sentence.h"
#include "sink/transport.h"

#define JOURNAL_SOCKET "/run/systemd/journal/socket"
#define FACILITY_AUTHPRIV 10

static int journal = -1;

/* With control characters escaped, no value holds the newline that would start another field. */
static void add_field(struct buffer *entry, const char *prefix, const char *name, const char *text)
{
	AUTO_FREE char *safe = sentence_for_terminal(text);

	buffer_add_text(entry, prefix);
	for (; *name; name++)
		buffer_add_byte(entry, isalnum((unsigned char)*name) ? (char)toupper(*name) : '_');
	buffer_printf(entry, "=%s\n", safe);
}

static void write_entry(const struct record *record, struct buffer *entry)
{
	const char *sandbox = json_get_text(record->event, "sandbox");
	AUTO_FREE char *message = xasprintf("%s%s%s", sandbox ?: "", sandbox ? ": " : "",
					    json_get_text(record->event, "message")
						    ?: json_get_text(record->event, "type"));
	const json_t *value;
	const char *name;

	buffer_printf(entry, "PRIORITY=%d\nSYSLOG_FACILITY=%d\nSYSLOG_IDENTIFIER=cgfence\n",
		      event_severity(record->event), FACILITY_AUTHPRIV);
	add_field(entry, "", "MESSAGE", message);
	add_field(entry, "", "CGFENCE_EVENT", record->text);
	json_object_del(record->event, "message");
	json_object_foreach(record->event, name, value) {
		if (json_is_string(value)) {
			add_field(entry, "CGFENCE_", name, json_string_value(value));
		} else if (json_is_integer(value) || json_is_boolean(value)) {
			AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY);

			add_field(entry, "CGFENCE_", name, text);
		}
	}
}

static int send_as_file(const struct buffer *entry)
{
	AUTO_CLOSE int file = memfd_create("entry", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
	if (fd_write_all(file, entry->data, entry->length) < 0 ||
	    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) < 0)
		return -1;
	return (int)sendmsg(
		journal,
		&(struct msghdr){ .msg_control = &control, .msg_controllen = sizeof(control) }, 0);
}

static int open_journal(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct timeval patience = { .tv_sec = COLLECTOR_PATIENCE_SECONDS };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	journal = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return setsockopt(journal, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience))
		       ?: connect(journal, &address, sizeof(address));
}

static int send_entries(struct delivery *delivery, struct record *records, size_t count)
{
	const char *path = json_get_text(delivery->settings, "path") ?: JOURNAL_SOCKET;

	if (journal < 0 && open_journal(path) < 0)
		return fail_errno(&delivery->error, "cannot reach journald at %s", path);
	for (size_t i = 0; i < count; i++) {
		AUTO_BUFFER struct buffer entry = { 0 };

		write_entry(&records[i], &entry);
		if (send(journal, entry.data, entry.length, 0) < 0 &&
		    ((errno != EMSGSIZE && errno != ENOBUFS) || send_as_file(&entry) < 0))
			return fail_errno(&delivery->error, "cannot write to journald");
	}
	return 0;
}

static void close_journal(void)
{
	close_fd(&journal);
}

const struct transport journal_transport = {
	.batch_events = 64,
	.send = send_entries,
	.close = close_journal,
};
