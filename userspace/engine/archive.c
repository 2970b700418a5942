/*
 * `docker cp`. The engine copies as root, outside the sandbox, and through the container's bind
 * mounts. So where there are any, the container's own tar does the work.
 */
#include <arpa/inet.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "engine/client.h"
#include "engine/containers.h"
#include "engine/handlers.h"
#include "engine/system.h"
#include "engine/upstream.h"

#define FRAME_HEAD_BYTES 8
#define STREAM_OF_OUTPUT 1
#define CHUNK_BYTES (64 << 10)
#define GO_MODE_FOLDER (1U << 31)

struct command {
	const char *container;
	json_t *words;
	int input, output;  /* files, or negative */
	struct buffer text; /* all that is not for `output` */
};

static void command_done(struct command *command)
{
	json_decref(command->words);
	buffer_done(&command->text);
}

static bool take_frames(struct command *command, struct buffer *stream)
{
	for (uint32_t length; stream->length >= FRAME_HEAD_BYTES;) {
		memcpy(&length, stream->data + FRAME_HEAD_BYTES - sizeof(length), sizeof(length));
		length = ntohl(length);
		if (stream->length - FRAME_HEAD_BYTES < length)
			break;
		const char *bytes = stream->data + FRAME_HEAD_BYTES;
		if (stream->data[0] != STREAM_OF_OUTPUT || command->output < 0)
			buffer_add(&command->text, bytes,
				   command->text.length < CHUNK_BYTES ? length : 0);
		else if (fd_write_all(command->output, bytes, length) < 0 ||
			 (uint64_t)lseek(command->output, 0, SEEK_CUR) > LIMIT_ENGINE_ARCHIVE_BYTES)
			return false;
		buffer_drop_front(stream, FRAME_HEAD_BYTES + length);
	}
	return true;
}

static int exchange(struct session *session, struct command *command, const char *exec)
{
	AUTO_FREE char *path = xasprintf("/exec/%s/start", exec);
	json_auto_t *options = json_object();
	AUTO_BUFFER struct buffer stream = { 0 };
	AUTO_CLOSE int fd = engine_upgrade(
		session, &(struct call){ .method = "POST", .path = path, .json = options },
		&stream);
	char bytes[CHUNK_BYTES];
	ssize_t length = 0;

	if (fd < 0)
		return fd;
	if (command->input >= 0 && fork() == 0) {
		copy_all(command->input, fd);
		shutdown(fd, SHUT_WR);
		_exit(EXIT_SUCCESS);
	}
	do {
		buffer_add(&stream, bytes, (size_t)length);
		if (!take_frames(command, &stream))
			return fail(&session->error, FAILED,
				    "cgfence: the copy is too large, or /var/tmp is full");
	} while ((length = read(fd, bytes, sizeof(bytes))) > 0);
	return 0;
}

static int run_inside(struct session *session, struct command *command, int status_of_failure)
{
	AUTO_FREE char *path = xasprintf("/containers/%s/exec", command->container);
	json_auto_t *spec =
		json_pack("{sO ss sb sb sb}", "Cmd", command->words, "User", "0", "AttachStdin",
			  command->input >= 0, "AttachStdout", true, "AttachStderr", true);
	json_auto_t *made = NULL;
	json_auto_t *outcome = NULL;
	const int result = !spec ? fail(&session->error, MALFORMED, "cgfence: the path is not UTF-8")
			   : engine_ask(session, &(struct call){ .method = "POST", .path = path, .json = spec }, &made)
				   ?: exchange(session, command, json_get_text(made, "Id") ?: "-")
				   ?: engine_do(session, &outcome, "GET", "/exec/%s/json", json_get_text(made, "Id"));

	if (result < 0 || json_get_integer(outcome, "ExitCode") == 0)
		return result;
	return fail(&session->error, status_of_failure,
		    "cgfence: a container with bind mounts copies with its own tar and stat, which "
		    "said: %s",
		    buffer_text(&command->text));
}

static int describe(struct session *session, const char *container, const char *path,
		    char **ret_header)
{
	AUTO(command_done)
	struct command command = {
		container, json_pack("[sssss]", "stat", "-L", "-c", "%f %s", path), -1, -1, { 0 }
	};
	const int result = run_inside(session, &command, MISSING);
	char *rest = NULL;

	if (result < 0)
		return result;
	const unsigned long mode = strtoul(buffer_text(&command.text), &rest, 16);
	json_auto_t *status =
		json_pack("{ss sI sI ss}", "name", *basename(path) ? basename(path) : "/", "size",
			  (json_int_t)strtoll(rest, NULL, 10), "mode",
			  (json_int_t)((mode & 0777) | (S_ISDIR(mode) ? GO_MODE_FOLDER : 0)),
			  "linkTarget", "");
	AUTO_FREE char *text = json_to_line(status);
	const size_t room = 2 * strlen(text);
	AUTO_FREE char *encoded = xcalloc(room, 1);

	EVP_EncodeBlock((unsigned char *)encoded, (const unsigned char *)text, (int)strlen(text));
	*ret_header = xasprintf(
		"Content-Type: application/x-tar\r\nX-Docker-Container-Path-Stat: %s\r\n", encoded);
	return 0;
}

static int send_out(struct session *session, const char *container, char *path)
{
	AUTO_FREE char *header = NULL;

	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	const int result = describe(session, container, path, &header);
	if (result < 0 || text_equal(session->request.method, "HEAD"))
		return result ?: client_answer_with_file(session, header, -1);
	const char *name = basename(path);
	AUTO_FREE char *folder = xstrndup(path, (size_t)(name - path));
	AUTO_CLOSE int archive = scratch_file(&session->error);
	AUTO(command_done)
	struct command command = { container,
				   json_pack("[sssssss]", "tar", "-C", folder, "-cf", "-", "--",
					     *name ? name : "."),
				   -1,
				   archive,
				   { 0 } };

	return archive < 0 ? archive
			   : run_inside(session, &command, FAILED) ?: client_answer_with_file(session, header, archive);
}

static int take_in(struct session *session, const char *container, const char *path, int archive)
{
	AUTO(command_done)
	struct command command = {
		container, json_pack("[sssss]", "tar", "-C", path, "-xof", "-"), archive, -1, { 0 }
	};

	return run_inside(session, &command, FAILED)
		       ?: client_answer(session, HTTP_STATUS_OK, NULL);
}

static bool has_binds(const struct filter *filter, const json_t *container)
{
	const json_t *mount;
	size_t i;

	json_array_foreach(json_object_get(container, "Mounts"), i, mount)
		if (text_equal(json_get_text(mount, "Type"), "bind") &&
		    !text_equal(json_get_text(mount, "Source"), filter->folder))
			return true;
	return false;
}

int handle_archive(struct session *session)
{
	const bool is_upload = text_equal(session->request.method, "PUT");
	AUTO_CLOSE int archive = is_upload ? client_read_file(session) : -1;
	json_auto_t *container = NULL;
	const int result = is_upload && archive < 0
				   ? archive
				   : container_find(session, session->subject, &container);
	const char *id = json_get_text(container, "Id"),
		   *given = query_get(&session->query, "path") ?: "";

	if (result < 0)
		return result;
	AUTO_FREE char *target = xasprintf("/containers/%s/archive", id);
	AUTO_FREE char *path = xasprintf("%s%s", *given == '/' ? "" : "/", given);
	if (!has_binds(session->filter, container))
		return engine_relay(session,
				    &(struct call){ .method = session->request.method,
						    .path = target,
						    .query = &session->query,
						    .archive = is_upload ? &archive : NULL });
	if (!container_is_running(container))
		return fail(&session->error, REFUSED,
			    "copying with a stopped container that has bind mounts, through which "
			    "the engine "
			    "would reach any file. Start it first");
	return is_upload ? take_in(session, id, path, archive) : send_out(session, id, path);
}
