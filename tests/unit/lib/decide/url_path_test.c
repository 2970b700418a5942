#include "decide/url_path.h"

#include "support/testing.h"

static bool matches(const char *raw, const char *pattern)
{
	AUTO(url_path_done) struct url_path path = { 0 };

	url_path_read(&path, raw);
	return url_path_matches(&path, pattern);
}

TEST(normalising_drops_dots_and_keeps_escapes)
{
	static const char *const cases[][2] = {
		{ "/", "/" },
		{ "//a///b//", "/a/b/" },
		{ "/a/./b/.", "/a/b/" },
		{ "/a/b/../c", "/a/c" },
		{ "/../../a", "/a" },
		{ "/a/%2e%2E/b", "/b" },
		{ "/a/.%2e", "/" },
		{ "/%61%2Fb", "/%61%2Fb" },
		{ "/a/.../b", "/a/.../b" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO(url_path_done) struct url_path path = { 0 };

		url_path_read(&path, cases[i][0]);
		assert_string_equal(path.normal, cases[i][1]);
	}
}

TEST(paths_beneath_a_folder)
{
	static const char *const inside[] = {
		"/acme",        "/acme/",          "/acme/a/b",   "/%61cme/a",
		"/x/../acme/a", "/acme/a..b",      "/acme/..a",   "/acme/a%2Fb",
		"/acme/100%25", "/acme/caf%C3%A9", "/acme/a;v=1", "/acme/v1...v2",
	};
	static const char *const outside[] = {
		"/",
		"/acmes",
		"/ACME/a",
		"/acme/..",
		"/acme/../x",
		"/acme/%2e%2e/x",
		"/acme%2Fa",
		"/acme;a/b",
		"/acme/..%2Fx",
		"/acme/a%2F..%2F..%2Fx",
		"/acme/..\\x",
		"/acme/..%5cx",
		"/acme/..;/x",
		"/acme/..%20/x",
		"/acme/..%3F",
		"/acme/%252e%252e/x",
		"/acme/%252525252e%252525252e/x",
		"/acme/%c0%ae%c0%ae/x",
		"/acme/%u002e%u002e/x",
		"/acme/a%00",
		"/acme/.%09./x",
	};

	for (size_t i = 0; i < COUNT_OF(inside); i++)
		if (!matches(inside[i], "/acme/**"))
			fail_msg("%s is refused", inside[i]);
	for (size_t i = 0; i < COUNT_OF(outside); i++)
		if (matches(outside[i], "/acme/**"))
			fail_msg("%s is allowed", outside[i]);
}

TEST(a_pattern_matches_the_whole_path)
{
	assert_true(matches("/user/", "/user"));
	assert_false(matches("/user/keys", "/user"));
	assert_true(matches("/", "/"));
	assert_false(matches("/a", "/"));
	assert_true(matches("/", "/**"));
	assert_true(matches("/a/b/c.tgz", "/**/*.tgz"));
	assert_false(matches("/a/b.tgz/c", "/**/*.tgz"));
}

TEST(one_star_stays_in_a_segment_however_that_is_read)
{
	assert_true(matches("/pkg/a.tgz", "/pkg/*.tgz"));
	assert_false(matches("/pkg/a/b.tgz", "/pkg/*.tgz"));
	assert_false(matches("/pkg/a%2Fb.tgz", "/pkg/*.tgz"));
	assert_false(matches("/pkg/a\\b.tgz", "/pkg/*.tgz"));
	assert_false(matches("/pkg/admin;.tgz", "/pkg/*.tgz"));
}

TEST(a_pattern_may_hold_escapes)
{
	assert_true(matches("/projects/acme%2fapp/issues", "/projects/acme%2Fapp/**"));
	assert_false(matches("/projects/acme/app/issues", "/projects/acme%2Fapp/**"));
	assert_true(matches("/a*", "/a%2A"));
	assert_false(matches("/ab", "/a%2A"));
	assert_true(matches("/caf%c3%a9", "/café"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(normalising_drops_dots_and_keeps_escapes),
		cmocka_unit_test(paths_beneath_a_folder),
		cmocka_unit_test(a_pattern_matches_the_whole_path),
		cmocka_unit_test(one_star_stays_in_a_segment_however_that_is_read),
		cmocka_unit_test(a_pattern_may_hold_escapes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
