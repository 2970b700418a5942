#include "gateway/http/grpc.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define TYPE "application/grpc"
#define PREFIX_BYTES 5
#define FLAG_COMPRESSED 1
/* Clients refuse more than 8 KiB of headers, and an escape is three bytes. */
#define MESSAGE_BYTES 2048

#define CODE_PERMISSION_DENIED 7
#define CODE_INTERNAL 13
#define CODE_UNAVAILABLE 14

static bool has_type(const char *type, const char *stem)
{
	const char *rest = type ? text_after(type, stem) : NULL;

	return rest && strchr("+;", *rest);
}

bool grpc_is_type(const char *type)
{
	return has_type(type, TYPE) || has_type(type, TYPE "-web") ||
	       has_type(type, "application/connect");
}

bool grpc_is_call(const struct http_message *request)
{
	return has_type(http_message_header(request, "Content-Type"), TYPE);
}

bool grpc_follow(struct grpc_body *body, const char *bytes, size_t length)
{
	for (size_t at = 0; at < length;) {
		if (body->prefix_seen == PREFIX_BYTES) {
			const size_t step = MIN(length - at, body->left);

			at += step;
			body->left -= (uint32_t)step;
		} else if (body->prefix_seen++) {
			body->left = body->left << 8 | (uint8_t)bytes[at++];
		} else {
			body->has_compressed |= bytes[at++] & FLAG_COMPRESSED;
		}
		if (body->prefix_seen == PREFIX_BYTES && !body->left)
			body->prefix_seen = 0;
	}
	return !body->prefix_seen;
}

void grpc_write_failure(llhttp_status_t status, const char *text, struct buffer *out)
{
	const int code = status == HTTP_STATUS_FORBIDDEN     ? CODE_PERMISSION_DENIED
			 : status >= HTTP_STATUS_BAD_GATEWAY ? CODE_UNAVAILABLE
							     : CODE_INTERNAL;

	buffer_printf(out,
		      "HTTP/1.1 200 OK\r\nServer: cgfence\r\nContent-Type: " TYPE "\r\n"
		      "Content-Length: 0\r\ngrpc-status: %d\r\ngrpc-message: ",
		      code);
	for (size_t i = 0; i < MESSAGE_BYTES && text[i]; i++) {
		const unsigned char byte = (unsigned char)text[i];

		if (byte < ' ' || byte > '~' || byte == '%')
			buffer_printf(out, "%%%02X", byte);
		else
			buffer_add_byte(out, text[i]);
	}
	buffer_add_text(out, "\r\n\r\n");
}
