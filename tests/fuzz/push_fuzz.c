/* A push names the same refs whether it comes at once or byte by byte, compressed or not. */
#include <errno.h>

#include "base/text.h"
#include "fuzz.h"
#include "gateway/http/push.h"

static char *refs_of(const uint8_t *data, size_t size, size_t step)
{
	AUTO(push_done) struct push push = { 0 };
	AUTO_BUFFER struct buffer body = { 0 }, report = { 0 };
	int result = -EAGAIN;

	require(push_set_encoding(&push, size && data[0] == 0x1f ? "gzip" : NULL) == 0);
	while (result == -EAGAIN && body.length < size) {
		buffer_add(&body, data + body.length, step);
		result = push_read(&push, &body);
	}
	if (result < 0)
		return xstrdup("refused");
	push_write_refusal(&push, NULL, "", &report);
	return strlist_join(&push.refs, " ");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *at_once = refs_of(data, size, size), *slowly = refs_of(data, size, 1);

	require(text_equal(at_once, slowly));
	return 0;
}
