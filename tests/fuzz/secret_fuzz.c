/* The input is a login from a sandbox, then a body and WebSocket frames from a server. */
#include <string.h>

#include "fuzz.h"
#include "gateway/proxy/secrets.h"

#define REAL "sEcret"

static void reveal(const uint8_t *data, size_t size, struct mask *mask)
{
	const struct secret_rule rule = {
		"TOKEN", "a.example", { 443, 443 }, { "", "", NULL, SOURCE_FILE }
	};
	AUTO(secrets_done) struct secrets secrets = { 0 };
	AUTO(http_message_done) struct http_message request = { 0 };
	AUTO_FREE char *login = xstrndup((const char *)data, size);

	require(secrets_fill(&secrets, &(struct gateway_secret){ "dummy", REAL, &rule, 0 }, 1) ==
		0);
	http_message_set(&request, "Authorization", login);
	require(!secrets_reveal(&secrets, "b.example", 443, &request, mask) && !mask->reach);
	secrets_reveal(&secrets, "a.example", 443, &request, mask);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(mask_done) struct mask mask = { 0 };
	AUTO_BUFFER struct buffer held = { 0 }, body = { 0 }, in = { 0 }, out = { 0 };
	struct frames frames = { 0 };

	reveal(data, size, &mask);
	for (size_t i = 0; i < size; i++) {
		buffer_add(&held, data + i, 1);
		const size_t settled = mask_stream(&mask, &held, i + 1 == size);

		buffer_add(&body, held.data, settled);
		buffer_drop_front(&held, settled);
	}
	require(body.length == size && !memmem(buffer_text(&body), size, REAL, strlen(REAL)));

	for (size_t at = 0; at < size; at += 3) {
		buffer_add(&in, data + at, size - at < 3 ? size - at : 3);
		if (mask_frames(&mask, &frames, &in, &out) < 0)
			break;
	}
	require(out.length <= size);
	buffer_done(&frames.message);
	return 0;
}
