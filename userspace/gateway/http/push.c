#include "gateway/http/push.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define LENGTH_BYTES 4
#define SHA1_DIGITS 40
#define SHA256_DIGITS 64
#define GZIP_ONLY (16 + MAX_WBITS)
#define SIDE_BAND_BYTES 995

int push_set_encoding(struct push *push, const char *encoding)
{
	if (!encoding || text_equal(encoding, "identity"))
		return 0;
	if (!text_equal(encoding, "gzip") && !text_equal(encoding, "x-gzip"))
		return -EBADMSG;
	push->inflater = xcalloc(1, sizeof(*push->inflater));
	return inflateInit2(push->inflater, GZIP_ONLY) == Z_OK ? 0 : -ENOMEM;
}

/* What follows an object's id, or NULL. */
static const char *after_id(const char *text)
{
	const size_t digits = strspn(text, HEX_DIGITS);

	return digits == SHA1_DIGITS || digits == SHA256_DIGITS ? text + digits : NULL;
}

static bool is_ref(const char *ref)
{
	for (const char *at = ref; *at; at++)
		if (iscntrl((unsigned char)*at) || *at == ' ' || *at == '\\')
			return false;
	return *ref && strlen(ref) < LIMIT_PATH_BYTES && !strstr(ref, "..");
}

/* "OLD NEW REF", which creates, moves or deletes the ref. */
static bool read_command(struct push *push, const char *line)
{
	for (int id = 0; id < 2; id++) {
		line = after_id(line);
		if (!line || *line++ != ' ')
			return false;
	}
	if (!is_ref(line))
		return false;
	strlist_add(&push->refs, line);
	return true;
}

/*
 * A server joins a certificate's packets and looks for commands between a blank line and the last
 * signature. Here each packet must be one line, and whatever looks like a command counts as one.
 */
static bool read_certificate_line(struct push *push, char *line, size_t length)
{
	if (!length || strcspn(line, "\n") != length - 1 || line[length - 1] != '\n')
		return false;
	line[length - 1] = '\0';
	if (text_equal(line, "push-cert-end"))
		push->in_certificate = false;
	return strspn(line, HEX_DIGITS) < SHA1_DIGITS || !strchr(line, ' ') ||
	       read_command(push, line);
}

static bool read_line(struct push *push, const char *bytes, size_t length)
{
	AUTO_BUFFER struct buffer copy = { 0 };

	buffer_add(&copy, bytes, length);
	char *line = copy.data;
	if (push->in_certificate)
		return read_certificate_line(push, line, length);
	if (length && line[length - 1] == '\n')
		line[--length] = '\0';
	if (strlen(line) < length) {
		const char *abilities = line + strlen(line) + 1;

		push->wants_report |= strstr(abilities, "report-status") != NULL;
		push->wants_side_band |= strstr(abilities, "side-band") != NULL;
	}
	if (text_after(line, "shallow ")) {
		const char *end = after_id(text_after(line, "shallow "));

		return end && !*end;
	}
	push->in_certificate = text_equal(line, "push-cert");
	return push->in_certificate || read_command(push, line);
}

static int read_packets(struct push *push, const struct buffer *text)
{
	while (text->length - push->parsed >= LENGTH_BYTES) {
		const char *packet = text->data + push->parsed;
		AUTO_FREE char *digits = xstrndup(packet, LENGTH_BYTES);
		const size_t size = strtoul(digits, NULL, 16);

		if (strspn(digits, HEX_DIGITS) != LENGTH_BYTES)
			return -EBADMSG;
		if (!size)
			return push->in_certificate ? -EBADMSG : 0;
		if (size < LENGTH_BYTES)
			return -EBADMSG;
		if (push->parsed + size > LIMIT_PUSH_LIST_BYTES)
			return -E2BIG;
		if (size > text->length - push->parsed)
			break;
		if (!read_line(push, packet + LENGTH_BYTES, size - LENGTH_BYTES))
			return -EBADMSG;
		push->parsed += size;
	}
	return -EAGAIN;
}

/* A little at a time, so that no more is inflated than the list needs. */
static int read_compressed(struct push *push, const struct buffer *body)
{
	z_stream *inflater = push->inflater;
	Bytef bytes[16 << 10];

	for (;;) {
		inflater->next_in = (Bytef *)buffer_text(body) + push->fed;
		inflater->avail_in = (uInt)(body->length - push->fed);
		inflater->next_out = bytes;
		inflater->avail_out = sizeof(bytes);
		const int state = inflate(inflater, Z_NO_FLUSH);

		push->fed = body->length - inflater->avail_in;
		buffer_add(&push->text, bytes, sizeof(bytes) - inflater->avail_out);
		const int result = read_packets(push, &push->text);

		if (result != -EAGAIN || state == Z_BUF_ERROR)
			return result;
		if (state != Z_OK)
			return -EBADMSG;
	}
}

int push_read(struct push *push, const struct buffer *body)
{
	const int result = push->inflater ? read_compressed(push, body) : read_packets(push, body);

	return result == -EAGAIN && body->length > LIMIT_PUSH_LIST_BYTES ? -E2BIG : result;
}

static void add_packet(struct buffer *out, const char *line)
{
	buffer_printf(out, "%04zx%s", LENGTH_BYTES + strlen(line), line);
}

void push_write_refusal(const struct push *push, const char *culprit, const char *reason,
			struct buffer *out)
{
	AUTO_BUFFER struct buffer report = { 0 };

	add_packet(&report, "unpack ok\n");
	FOR_EACH(ref, &push->refs) {
		AUTO_FREE char *line =
			xasprintf("ng %s %.8000s\n", *ref,
				  *ref == culprit ? reason : "another ref was blocked");

		add_packet(&report, line);
	}
	buffer_add_text(&report, "0000");
	if (!push->wants_side_band) {
		buffer_add_text(out, report.data);
		return;
	}
	for (size_t at = 0; at < report.length; at += SIDE_BAND_BYTES) {
		AUTO_FREE char *piece = xasprintf("\1%.*s", SIDE_BAND_BYTES, report.data + at);

		add_packet(out, piece);
	}
	buffer_add_text(out, "0000");
}

void push_done(struct push *push)
{
	if (push->inflater)
		inflateEnd(push->inflater);
	free(push->inflater);
	strlist_done(&push->refs);
	buffer_done(&push->text);
	*push = (struct push){ 0 };
}
