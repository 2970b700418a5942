#include "base/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "cgfence/limits.h"

struct wire wire_of(const struct buffer *bytes)
{
	return (struct wire){ (const unsigned char *)buffer_text(bytes), bytes->length, false };
}

struct wire wire_take(struct wire *wire, size_t length)
{
	wire->is_broken |= length > wire->left;
	if (wire->is_broken) {
		wire->left = 0;
		return *wire;
	}
	const struct wire taken = { wire->at, length, false };
	wire->at += length;
	wire->left -= length;
	return taken;
}

uint64_t wire_number(struct wire *wire, size_t size)
{
	const struct wire bytes = wire_take(wire, size);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.left; i++)
		number = number << 8 | bytes.at[i];
	return number;
}

struct wire wire_string(struct wire *wire)
{
	return wire_take(wire, wire_number(wire, sizeof(uint32_t)));
}

bool wire_is_done(const struct wire *wire)
{
	return !wire->is_broken && !wire->left;
}

bool wire_equal(struct wire a, struct wire b)
{
	return !a.is_broken && !b.is_broken && a.left == b.left &&
	       (!a.left || memcmp(a.at, b.at, a.left) == 0);
}

bool wire_is(struct wire wire, const char *text)
{
	return wire_equal(wire, (struct wire){ (const unsigned char *)text, strlen(text), false });
}

char *wire_text(struct wire wire, size_t most)
{
	if (wire.is_broken || wire.left > most || memchr(wire.at, '\0', wire.left))
		return NULL;
	return xstrndup((const char *)wire.at, wire.left);
}

void wire_add_number(struct buffer *out, uint32_t number)
{
	number = htonl(number);
	buffer_add(out, &number, sizeof(number));
}

void wire_add_string(struct buffer *out, const void *bytes, size_t length)
{
	wire_add_number(out, (uint32_t)length);
	buffer_add(out, length ? bytes : "", length);
}

void wire_add_text(struct buffer *out, const char *text)
{
	wire_add_string(out, text, strlen(text));
}

int wire_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -errno;
	return TAKE_FD(fd);
}

int wire_send(int socket, const struct buffer *message)
{
	AUTO_BUFFER struct buffer framed = { 0 };

	wire_add_string(&framed, message->data, message->length);
	return fd_write_all(socket, framed.data, framed.length);
}

static int receive_all(int socket, void *into, size_t length)
{
	for (size_t at = 0; at < length;) {
		const ssize_t got =
			TEMP_FAILURE_RETRY(read(socket, (char *)into + at, length - at));

		if (got <= 0)
			return got ? -errno : -ECONNRESET;
		at += (size_t)got;
	}
	return 0;
}

int wire_receive(int socket, struct buffer *ret)
{
	uint32_t length = 0;
	int result = receive_all(socket, &length, sizeof(length));

	length = ntohl(length);
	buffer_done(ret);
	if (result < 0 || !length || length > LIMIT_SIGNER_MESSAGE_BYTES)
		return result ?: -EMSGSIZE;
	AUTO_FREE char *bytes = xcalloc(length, 1);
	result = receive_all(socket, bytes, length);
	if (result == 0)
		buffer_add(ret, bytes, length);
	return result;
}
