#include "gateway/http/message.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cgfence/limits.h"

#define SKIP_BODY 1

static int on_line(http_parser *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;

	buffer_add(&message->line, bytes, length);
	return 0;
}

/* Trailers are dropped: they would be headers that nothing has judged. */
static int on_name(http_parser *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;

	if (message->has_head)
		return 0;
	if (message->in_value || !message->headers.count) {
		if (message->headers.count == LIMIT_HTTP_HEADERS)
			return -1;
		buffer_add_text(&ARRAY_ADD(&message->headers)->value, "");
	}
	message->in_value = false;
	buffer_add(&message->headers.items[message->headers.count - 1].name, bytes, length);
	return 0;
}

static int on_value(http_parser *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;

	if (message->has_head || !message->headers.count)
		return 0;
	message->in_value = true;
	buffer_add(&message->headers.items[message->headers.count - 1].value, bytes, length);
	return 0;
}

static int on_head(http_parser *parser)
{
	struct http_message *message = parser->data;
	const unsigned status = parser->status_code;

	if (parser->type == HTTP_RESPONSE && (status < 200 || status == 204 || status == 304))
		message->bodiless = true;
	message->has_head = true;
	http_parser_pause(parser, 1);
	return message->bodiless ? SKIP_BODY : 0;
}

static int on_body(http_parser *parser, const char *bytes, size_t length)
{
	struct http_message *message = parser->data;

	buffer_add(&message->body, bytes, length);
	return 0;
}

static int on_end(http_parser *parser)
{
	struct http_message *message = parser->data;

	message->complete = true;
	http_parser_pause(parser, 1);
	return 0;
}

/* Returns how many bytes were used, or -EBADMSG. */
static ssize_t parse(struct http_message *message, const char *bytes, size_t length)
{
	static const http_parser_settings callbacks = {
		.on_url = on_line,
		.on_status = on_line,
		.on_header_field = on_name,
		.on_header_value = on_value,
		.on_headers_complete = on_head,
		.on_body = on_body,
		.on_message_complete = on_end,
	};

	if (!length)
		return 0;
	message->parser.data = message;
	const size_t used = http_parser_execute(&message->parser, &callbacks, bytes, length);

	switch (HTTP_PARSER_ERRNO(&message->parser)) {
	case HPE_PAUSED:
	case HPE_OK:
		http_parser_pause(&message->parser, 0);
		return (ssize_t)used;
	case HPE_UNEXPECTED_CONTENT_LENGTH:
	case HPE_INVALID_CONTENT_LENGTH:
	case HPE_INVALID_TRANSFER_ENCODING:
		message->problem = "its length is ambiguous";
		break;
	case HPE_INVALID_METHOD:
		message->problem = "its method is unknown, or it is not HTTP/1.1";
		break;
	case HPE_CB_header_field:
		message->problem = "it has too many headers";
		return -E2BIG;
	default:
		message->problem = "it is not well-formed HTTP/1.1";
	}
	return -EBADMSG;
}

void http_message_init(struct http_message *message, enum http_parser_type type)
{
	*message = (struct http_message){ 0 };
	http_parser_init(&message->parser, type);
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
	free(message->headers.items);
	buffer_done(&message->line);
	buffer_done(&message->body);
	*message = (struct http_message){ 0 };
}

static bool is_token(const struct buffer *text)
{
	for (size_t i = 0; i < text->length; i++)
		if (!text->data[i] || (!isalnum((unsigned char)text->data[i]) &&
				       !strchr("!#$%&'*+-.^_`|~", text->data[i])))
			return false;
	return text->length > 0;
}

static bool is_one_line(const struct buffer *text)
{
	for (size_t i = 0; i < text->length; i++)
		if (iscntrl((unsigned char)text->data[i]) && text->data[i] != '\t')
			return false;
	return true;
}

/* Servers disagree about a lone CR or LF, and about a line that continues the one before. */
static bool has_plain_lines(const char *head, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		const char before = i ? head[i - 1] : 0;

		if ((head[i] == '\n') != (before == '\r') ||
		    (before == '\n' && isblank((unsigned char)head[i])))
			return false;
	}
	return true;
}

static const char *check_text(struct http_message *message, const char *head)
{
	if (message->parser.http_major != 1 || message->parser.http_minor > 1)
		return "it is not HTTP/1.1";
	if (!is_one_line(&message->line) ||
	    (message->parser.type == HTTP_REQUEST && !has_plain_lines(head, message->scanned)))
		return "its lines are folded or do not end in CRLF";
	FOR_EACH(header, &message->headers) {
		struct buffer *value = &header->value;

		if (!is_token(&header->name) || !is_one_line(value))
			return "a header holds a character that it may not";
		while (value->length && isblank((unsigned char)value->data[value->length - 1]))
			value->data[--value->length] = '\0';
	}
	return NULL;
}

/* The parser's view of the length must be the one that the headers give when written again. */
static bool settle_framing(struct http_message *message)
{
	const char *length = http_message_header(message, "Content-Length");
	const char *coding = http_message_header(message, "Transfer-Encoding");
	const http_parser *parser = &message->parser;

	if (http_message_count(message, "Content-Length") +
		    http_message_count(message, "Transfer-Encoding") >
	    1)
		return false;
	/* http-parser, which servers use too, takes any longer name for this header. */
	FOR_EACH(header, &message->headers)
		if (strcasestr(header->name.data, "Transfer-Encoding") == header->name.data &&
		    !header_is(header, "Transfer-Encoding"))
			return false;
	if (message->bodiless)
		return true;
	if (!length != !(parser->flags & F_CONTENTLENGTH) ||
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

int http_message_read_head(struct http_message *message, struct buffer *in)
{
	const size_t end = in->length < LIMIT_HTTP_HEAD_BYTES ? in->length : LIMIT_HTTP_HEAD_BYTES;
	const char *head = buffer_text(in);
	const ssize_t used = parse(message, head + message->scanned, end - message->scanned);

	if (used < 0)
		return (int)used;
	message->scanned += (size_t)used;
	if (!message->has_head) {
		message->problem = "its headers are too long";
		return end == LIMIT_HTTP_HEAD_BYTES ? -E2BIG : -EAGAIN;
	}
	/* The parser pauses on the head's last byte, and takes it when it goes on. */
	message->scanned++;
	message->problem = check_text(message, head);
	if (!message->problem && !settle_framing(message))
		message->problem = "its length is ambiguous";
	message->keep_alive =
		http_should_keep_alive(&message->parser) && message->parser.http_minor;
	if (message->problem || parse(message, head + message->scanned - 1, 1) < 0)
		return -EBADMSG;
	buffer_drop_front(in, message->scanned);
	return 0;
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

const char *http_message_method(const struct http_message *message)
{
	return http_method_str(message->parser.method);
}

/* An upgrade to anything but a WebSocket, such as HTTP/2, would hide the requests after it. */
static bool is_for_one_hop(const struct header *header)
{
	static const char *const names[] = {
		"Connection", "Keep-Alive", "Proxy-Connection",  "TE",
		"Trailer",    "Upgrade",    "Transfer-Encoding", "HTTP2-Settings",
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (header_is(header, names[i]))
			return true;
	return false;
}

void http_message_write_headers(const struct http_message *message, enum framing framing,
				const char *connection, struct buffer *out)
{
	FOR_EACH(header, &message->headers)
		if (!is_for_one_hop(header))
			buffer_printf(out, "%s: %s\r\n", header->name.data, header->value.data);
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
	if (chunked && message->complete && !message->body.length)
		buffer_add_text(out, "0\r\n\r\n");
}
