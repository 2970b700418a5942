#include "gateway/http/push.h"

#include "support/testing.h"

#define ID "1234567890abcdef1234567890ABCDEF12345678"
#define LONG_ID ID "123456789012345678901234"
#define MOVE ID " " ID " "
#define SIGNATURE "-----BEGIN PGP SIGNATURE-----\n"

/* Each line becomes a packet, with | for NUL. Returns the refs, or NULL if they cannot be read. */
static char *refs_of(const char *const *lines)
{
	AUTO_BUFFER struct buffer body = { 0 };
	AUTO(push_done) struct push push = { 0 };

	for (; *lines; lines++)
		buffer_printf(&body, "%04zx%s", strlen(*lines) + 4, *lines);
	buffer_add_text(&body, "0000PACK");
	for (size_t i = 0; i < body.length; i++)
		if (body.data[i] == '|')
			body.data[i] = '\0';
	return push_read(&push, &body) == 0 ? strlist_join(&push.refs, " ") : NULL;
}

#define REFS_OF(...) refs_of((const char *const[]){ __VA_ARGS__, NULL })

TEST(commands_of_both_hashes)
{
	assert_text(REFS_OF("shallow " ID "\n", MOVE "refs/a| report-status", MOVE "refs/b\n",
			    LONG_ID " " LONG_ID " refs/c"),
		    "refs/a refs/b refs/c");
	assert_text(REFS_OF(NULL), "");
}

TEST(lines_that_a_server_might_read_otherwise)
{
	assert_null(REFS_OF(MOVE "refs/a\n" MOVE "refs/b"));
	assert_null(REFS_OF(MOVE "refs/a refs/b"));
	assert_null(REFS_OF(MOVE "refs/a/../b"));
	assert_null(REFS_OF(MOVE));
	assert_null(REFS_OF("shallow " MOVE "refs/a"));
	assert_null(REFS_OF(ID "0 " ID " refs/a"));
	assert_null(REFS_OF(""));
}

TEST(every_command_of_a_certificate_counts)
{
	assert_text(REFS_OF("push-cert|report-status", "certificate version 0.1\n", "\n",
			    MOVE "refs/a\n", SIGNATURE, MOVE "refs/b\n", SIGNATURE,
			    "push-cert-end\n", MOVE "refs/c"),
		    "refs/a refs/b refs/c");
	assert_null(
		REFS_OF("push-cert", "\n", "12345678", "90" MOVE "refs/a\n", "push-cert-end\n"));
	assert_null(REFS_OF("push-cert", "\n" MOVE "refs/a\n", "push-cert-end\n"));
	assert_null(REFS_OF("push-cert", "\n", MOVE "refs/a|\n", "push-cert-end\n"));
	assert_null(REFS_OF("push-cert", "\n", MOVE "refs/a\n"));
}

TEST(a_report_with_no_side_band)
{
	AUTO(push_done) struct push push = { 0 };
	AUTO_BUFFER struct buffer report = { 0 };

	strlist_add(&push.refs, "refs/a");
	push_write_refusal(&push, push.refs.items[0], "no", &report);
	assert_string_equal(report.data, "000eunpack ok\n0011ng refs/a no\n0000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commands_of_both_hashes),
		cmocka_unit_test(lines_that_a_server_might_read_otherwise),
		cmocka_unit_test(every_command_of_a_certificate_counts),
		cmocka_unit_test(a_report_with_no_side_band),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
