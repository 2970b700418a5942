#include "http/message.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"

#define SKIP_BODY 1
#define TOKEN_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

static int refuse(struct http_message *message, int code, const char *problem)
{
	message->problem = problem;
	return code;
}

static bool is_token(const struct buffer *text)
{
	return text->length && strspn(text->data, TOKEN_BYTES) == text->length;
}

static bool is_one_line(const struct buffer *text)
{
	for (size_t i = 0; i < text->length; i++)
		if (iscntrl((unsigned char)text->data[i]) && text->data[i] != '\t')
			return false;
	return true;
}

static const char *check_fields(struct headers *section)
{
	FOR_EACH(header, section) {
		struct buffer *value = &header->value;

		if (!is_token(&header->name) || !is_one_line(value))
			return "a header holds a character that it may not";
		while (value->length && isblank((unsigned char)value->data[value->length - 1]))
			value->data[--value->length] = '\0';
	}
	return NULL;
}

static const char *check_text(struct http_message *message)
{
	if (message->parser.http_major != 1 || message->parser.http_minor > 1)
		return "it is not HTTP/1.1";
	if (!is_one_line(&message->line))
		return "its first line holds a character that it may not";
	return check_fields(&message->headers);
}

/* The parser's view of the length must be the one that the headers give when written again. */
static bool settle_framing(struct http_message *message)
{
	const char *length = http_message_header(message, "Content-Length");
	const char *coding = http_message_header(message, "Transfer-Encoding");
	const llhttp_t *parser = &message->parser;

	if (http_message_count(message, "Content-Length") +
		    http_message_count(message, "Transfer-Encoding") >
	    1)
		return false;
	/* Servers that are built on http-parser take any longer name for this header. */
	FOR_EACH(header, &message->headers)
		if (strcasestr(header->name.data, "Transfer-Encoding") == header->name.data &&
		    !header_is(header, "Transfer-Encoding"))
			return false;
	if (message->bodiless)
		return true;
	if (!length != !(parser->flags & F_CONTENT_LENGTH) ||
	    !coding != !(parser->flags & F_CHUNKED))
		return false;
	if (coding) {
		message->framing = FRAMING_CHUNKS;
		return !strcasecmp(coding, "chunked") && parser->http_minor == 1;
	}
	if (length) {
		message->framing = FRAMING_LENGTH;
		return *length && !length[strspn(length, "0123456789")] && strlen(length) < 19 &&
		       strtoull(length, NULL, 10) == parser->content_length;
	}
	message->framing = parser->type == HTTP_REQUEST ? FRAMING_NONE : FRAMING_CLOSE;
	return true;
}

static int on_reason(llhttp_t *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;

	buffer_add(&message->line, bytes, length);
	return 0;
}

/* Where the field that is being read belongs, or NULL. */
static struct headers *section_of(struct http_message *message)
{
	if (!message->has_head)
		return &message->headers;
	return message->keeps_trailers ? &message->trailers : NULL;
}

static int add_to_field(struct http_message *message, struct buffer *text, const char *bytes,
			size_t length)
{
	message->trailer_bytes += message->has_head ? length : 0;
	if (message->trailer_bytes > LIMIT_HTTP_HEAD_BYTES / 2)
		return refuse(message, HPE_USER, "its trailers are too long");
	buffer_add(text, bytes, length);
	return 0;
}

static int on_name(llhttp_t *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;
	struct headers *section = section_of(message);

	if (!section)
		return 0;
	if (!message->in_name) {
		if (section->count == LIMIT_HTTP_HEADERS)
			return refuse(message, HPE_USER, "it has too many headers");
		buffer_add_text(&ARRAY_ADD(section)->value, "");
	}
	message->in_name = true;
	return add_to_field(message, &section->items[section->count - 1].name, bytes, length);
}

static int on_name_end(llhttp_t *parser)
{
	struct http_message *message = parser->data;

	message->in_name = false;
	return 0;
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;
	struct headers *section = section_of(message);

	if (!section || !section->count)
		return 0;
	return add_to_field(message, &section->items[section->count - 1].value, bytes, length);
}

/* The parser forgets what it knows of a message at its end, which may follow at once. */
static int on_head(llhttp_t *parser)
{
	struct http_message *message = parser->data;
	const unsigned status = parser->status_code;

	if (parser->type == HTTP_RESPONSE && (status < 200 || status == 204 || status == 304))
		message->bodiless = true;
	message->has_head = true;
	message->problem = check_text(message);
	if (!message->problem && !settle_framing(message))
		message->problem = "its length is ambiguous";
	if (message->bodiless)
		parser->flags |= F_SKIPBODY;
	message->keep_alive = llhttp_should_keep_alive(parser) && parser->http_minor;
	return message->problem ? -1 : message->bodiless ? SKIP_BODY : 0;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;

	buffer_add(&message->body, bytes, length);
	return 0;
}

static int on_end(llhttp_t *parser)
{
	struct http_message *message = parser->data;

	message->complete = !check_fields(&message->trailers);
	return message->complete ? HPE_PAUSED : -1;
}

/* Returns how many bytes were used, -EBADMSG or -E2BIG. */
static ssize_t parse(struct http_message *message, const char *bytes, size_t length)
{
	if (!length)
		return 0;
	message->parser.data = message;
	switch (llhttp_execute(&message->parser, bytes, length)) {
	case HPE_OK:
		return (ssize_t)length;
	case HPE_PAUSED:
		return llhttp_get_error_pos(&message->parser) - bytes;
	case HPE_USER:
		return -E2BIG;
	case HPE_CB_HEADERS_COMPLETE:
		return -EBADMSG;
	case HPE_UNEXPECTED_CONTENT_LENGTH:
	case HPE_INVALID_CONTENT_LENGTH:
	case HPE_INVALID_TRANSFER_ENCODING:
		return refuse(message, -EBADMSG, "its length is ambiguous");
	default:
		return refuse(message, -EBADMSG, "it is not well-formed HTTP/1.1");
	}
}

void http_message_init(struct http_message *message, llhttp_type_t type)
{
	static const llhttp_settings_t callbacks = {
		.on_status = on_reason,
		.on_header_field = on_name,
		.on_header_field_complete = on_name_end,
		.on_header_value = on_value,
		.on_headers_complete = on_head,
		.on_body = on_body,
		.on_message_complete = on_end,
	};

	*message = (struct http_message){ 0 };
	llhttp_init(&message->parser, type, &callbacks);
}

static void header_done(struct header *header)
{
	buffer_done(&header->name);
	buffer_done(&header->value);
}

void http_message_done(struct http_message *message)
{
	FOR_EACH(header, &message->headers)
		header_done(header);
	FOR_EACH(trailer, &message->trailers)
		header_done(trailer);
	free(message->headers.items);
	free(message->trailers.items);
	free(message->method);
	buffer_done(&message->line);
	buffer_done(&message->body);
	*message = (struct http_message){ 0 };
}

static int parse_line(struct http_message *message, const char *start, const char *rest,
		      size_t length)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_add_text(&line, start);
	buffer_add(&line, rest, length);
	buffer_add_text(&line, "\r\n");
	const ssize_t used = parse(message, line.data, line.length);

	return used < 0 ? (int)used : 0;
}

/* llhttp knows a fixed list of methods, and targets in ASCII only, so it is shown neither. */
static int read_request_line(struct http_message *message, const char *line, size_t length)
{
	const size_t method = strspn(line, TOKEN_BYTES);
	const char *target = line + method + 1, *end = line + length;
	const char *version =
		method && line[method] == ' ' ? memchr(target, ' ', (size_t)(end - target)) : NULL;

	if (!version || version == target)
		return refuse(message, -EBADMSG, "it is not HTTP/1.1");
	message->method = xstrndup(line, method);
	buffer_add(&message->line, target, (size_t)(version - target));
	return parse_line(message, "PUT /", version, (size_t)(end - version));
}

/*
 * `length` is without the LF. Servers disagree about a lone CR or LF, and about a line that
 * continues the one before, so a request may have none. Clients take the last two in a response.
 */
static int read_line(struct http_message *message, const char *line, size_t length)
{
	const bool is_request = message->parser.type == HTTP_REQUEST;
	const bool has_cr = length && line[length - 1] == '\r';
	const bool is_folded = isblank((unsigned char)line[0]);

	length -= has_cr;
	if (memchr(line, '\r', length) || (is_request && (!has_cr || is_folded)))
		return refuse(message, -EBADMSG, "its lines are folded or do not end in CRLF");
	if (is_folded && message->headers.count)
		return on_value(&message->parser, line, length);
	if (is_request && !message->method)
		return length ? read_request_line(message, line, length) : 0;
	return parse_line(message, "", line, length);
}

int http_message_read_head(struct http_message *message, struct buffer *in)
{
	const size_t end = in->length < LIMIT_HTTP_HEAD_BYTES ? in->length : LIMIT_HTTP_HEAD_BYTES;
	const char *line = buffer_text(in) + message->scanned;

	for (const char *lf; (lf = memchr(line, '\n', end - message->scanned)); line = lf + 1) {
		const int result = read_line(message, line, (size_t)(lf - line));

		if (result < 0)
			return result;
		message->scanned += (size_t)(lf + 1 - line);
		if (message->has_head) {
			buffer_drop_front(in, message->scanned);
			return 0;
		}
	}
	if (end == LIMIT_HTTP_HEAD_BYTES)
		return refuse(message, -E2BIG, "its headers are too long");
	/* Another protocol might never end a line. */
	if (message->parser.type == HTTP_REQUEST && !message->method &&
	    !strchr(" \r", line[strspn(line, TOKEN_BYTES)]))
		return refuse(message, -EBADMSG, "it is not HTTP/1.1");
	return -EAGAIN;
}

int http_message_read_body(struct http_message *message, struct buffer *in)
{
	const ssize_t used = message->complete ? 0 : parse(message, in->data, in->length);

	if (used > 0)
		buffer_drop_front(in, (size_t)used);
	return used < 0 ? -EBADMSG : 0;
}

bool header_is(const struct header *header, const char *name)
{
	return strcasecmp(buffer_text(&header->name), name) == 0;
}

const char *http_message_header(const struct http_message *message, const char *name)
{
	FOR_EACH(header, &message->headers)
		if (header_is(header, name))
			return buffer_text(&header->value);
	return NULL;
}

size_t http_message_count(const struct http_message *message, const char *name)
{
	size_t count = 0;

	FOR_EACH(header, &message->headers)
		count += header_is(header, name);
	return count;
}

void http_message_remove(struct http_message *message, const char *name)
{
	size_t kept = 0;

	FOR_EACH(header, &message->headers) {
		if (header_is(header, name))
			header_done(header);
		else
			message->headers.items[kept++] = *header;
	}
	message->headers.count = kept;
}

void http_message_set(struct http_message *message, const char *name, const char *value)
{
	http_message_remove(message, name);
	struct header *header = ARRAY_ADD(&message->headers);

	buffer_add_text(&header->name, name);
	buffer_add_text(&header->value, value);
}

bool http_message_is_websocket(const struct http_message *message)
{
	return http_message_count(message, "Upgrade") == 1 &&
	       !strcasecmp(http_message_header(message, "Upgrade"), "websocket");
}

bool http_message_asks(const struct http_message *request, const char *method)
{
	return text_equal(request->method, method);
}

const char *http_status_phrase(unsigned status)
{
	switch (status) {
	case HTTP_STATUS_OK:
		return "OK";
	case HTTP_STATUS_BAD_REQUEST:
		return "Bad Request";
	case HTTP_STATUS_FORBIDDEN:
		return "Forbidden";
	case HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED:
		return "Proxy Authentication Required";
	case HTTP_STATUS_REQUEST_TIMEOUT:
		return "Request Timeout";
	case HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE:
		return "Request Header Fields Too Large";
	case HTTP_STATUS_BAD_GATEWAY:
		return "Bad Gateway";
	case HTTP_STATUS_SERVICE_UNAVAILABLE:
		return "Service Unavailable";
	case HTTP_STATUS_GATEWAY_TIMEOUT:
		return "Gateway Timeout";
	default:
		return "Error";
	}
}

/* An upgrade to anything but a WebSocket, such as HTTP/2, would hide the requests after it. */
static bool is_for_one_hop(const struct http_message *message, const struct header *header)
{
	static const char *const names[] = {
		"Connection", "Keep-Alive", "Proxy-Connection",  "TE",
		"Trailer",    "Upgrade",    "Transfer-Encoding", "HTTP2-Settings",
	};

	if (message->keeps_trailers &&
	    header_is(header, message->parser.type == HTTP_REQUEST ? "TE" : "Trailer"))
		return false;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (header_is(header, names[i]))
			return true;
	return false;
}

static void write_fields(const struct http_message *message, const struct headers *section,
			 struct buffer *out)
{
	FOR_EACH(header, section)
		if (!is_for_one_hop(message, header))
			buffer_printf(out, "%s: %s\r\n", header->name.data, header->value.data);
}

void http_message_write_headers(const struct http_message *message, enum framing framing,
				const char *connection, struct buffer *out)
{
	write_fields(message, &message->headers, out);
	if (framing == FRAMING_CHUNKS)
		buffer_add_text(out, "Transfer-Encoding: chunked\r\n");
	if (connection)
		buffer_printf(out, "Connection: %s\r\n", connection);
	if (connection && !strcmp(connection, "Upgrade"))
		buffer_add_text(out, "Upgrade: websocket\r\n");
	buffer_add_text(out, "\r\n");
}

void http_message_write_body(struct http_message *message, size_t length, enum framing framing,
			     struct buffer *out)
{
	const bool chunked = framing == FRAMING_CHUNKS;

	if (length) {
		if (chunked)
			buffer_printf(out, "%zx\r\n", length);
		buffer_add(out, message->body.data, length);
		if (chunked)
			buffer_add_text(out, "\r\n");
		buffer_drop_front(&message->body, length);
	}
	if (!chunked || !message->complete || message->body.length)
		return;
	buffer_add_text(out, "0\r\n");
	write_fields(message, &message->trailers, out);
	buffer_add_text(out, "\r\n");
}
