#include "gateway/http/mask.h"

#include "support/testing.h"

#define REAL "real-0123456789"
#define STAND_IN "stand-in-abcdef"

static size_t settled(const char *text)
{
	AUTO(mask_done) struct mask mask = { 0 };
	AUTO_BUFFER struct buffer buffer = { 0 };

	mask_add(&mask, REAL, STAND_IN);
	buffer_add_text(&buffer, text);
	return mask_stream(&mask, &buffer, false);
}

TEST(what_is_held_back_confirms_no_guess)
{
	assert_int_equal(settled("the guess is: real-01"), 7);
	assert_int_equal(settled("the guess is: wrong!!"), 7);
	assert_int_equal(settled("a whole line\nre"), 13);
}

TEST(base64_at_every_alignment)
{
	AUTO(mask_done) struct mask mask = { 0 };

	mask_add_secret(&mask, REAL, STAND_IN);
	for (int before = 0; before < 3; before++) {
		AUTO_FREE char *text = xasprintf("%.*s" REAL "after", before, "xyz");
		AUTO_FREE char *digits = base64_encode(text, strlen(text));
		AUTO_BUFFER struct buffer buffer = { 0 };

		buffer_add_text(&buffer, digits);
		mask_apply(&mask, &buffer);
		assert_contains(buffer.data, "*******************");
	}
}

TEST(a_long_message_goes_on_in_fragments)
{
	AUTO(mask_done) struct mask mask = { 0 };
	AUTO_BUFFER struct buffer in = { 0 }, out = { 0 };
	struct frames frames = { 0 };

	mask_add(&mask, REAL, STAND_IN);
	buffer_add(&in, "\x82\x7f\0\0\0\0\0\1\x11\x70", 10);
	buffer_printf(&in, "%*s", 69990, "real-");
	assert_int_equal(mask_frames(&mask, &frames, &in, &out), 0);
	assert_int_equal(out.length, 10 + 69976);
	assert_memory_equal(out.data, "\x02\x7f\0\0\0\0\0\1\x11\x58", 10);

	buffer_done(&out);
	buffer_add_text(&in, "0123456789");
	assert_int_equal(mask_frames(&mask, &frames, &in, &out), 0);
	assert_string_equal(out.data, "\x80\x18         " STAND_IN);
}

TEST(compressed_and_masked_frames_are_refused)
{
	static const char *const headers[] = { "\xc1\x01", "\x81\x81", "\x89\x7e" };

	for (size_t i = 0; i < COUNT_OF(headers); i++) {
		AUTO_BUFFER struct buffer in = { 0 }, out = { 0 };

		buffer_add_text(&in, headers[i]);
		assert_int_equal(mask_frames(&(struct mask){ 0 }, &(struct frames){ 0 }, &in, &out),
				 -EBADMSG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_held_back_confirms_no_guess),
		cmocka_unit_test(base64_at_every_alignment),
		cmocka_unit_test(a_long_message_goes_on_in_fragments),
		cmocka_unit_test(compressed_and_masked_frames_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
