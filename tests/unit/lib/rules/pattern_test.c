#include "rules/pattern.h"

#include "cgfence/limits.h"
#include "rules/find_rule.h"

#include "support/testing.h"

TEST(only_canonical_patterns_are_valid)
{
	static const char *const good[] = { "/",     "/a",    "/**/a", "/a/*",
					    "/\\**", "/\\\\", "/...",  "/a\n\xff" };
	static const char *const bad[] = { "",    "a",      "/a/",    "//a",  "/.",    "/a/../b",
					   "/**", "/a**/b", "/***/a", "/a\\", "/\\/a", "/\\." };

	for (size_t i = 0; i < COUNT_OF(good); i++)
		assert_true(pattern_is_valid(good[i]));
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(pattern_is_valid(bad[i]));
}

TEST(length_and_depth_are_bounded)
{
	AUTO_BUFFER struct buffer deep = { 0 };
	AUTO_BUFFER struct buffer escaped = { 0 };

	for (int i = 0; i < LIMIT_PATH_DEPTH; i++)
		buffer_add_text(&deep, "/a");
	assert_true(pattern_is_valid(deep.data));
	buffer_add_text(&deep, "/a");
	assert_false(pattern_is_valid(deep.data));

	buffer_add_byte(&escaped, '/');
	for (int i = 0; i < LIMIT_PATH_BYTES - 2; i++)
		pattern_add_literal(&escaped, "*");
	assert_true(pattern_is_valid(escaped.data));
	pattern_add_literal(&escaped, "*");
	assert_false(pattern_is_valid(escaped.data));
}

TEST(wildcards_match_as_documented)
{
	static const struct {
		const char *pattern, *path;
		bool matches, covers;
	} cases[] = {
		{ "/", "/", true, true },
		{ "/", "/a", false, true },
		{ "/a", "/a/b", false, true },
		{ "/a", "/ab", false, false },
		{ "/*", "/", false, false },
		{ "/*", "/.dot", true, true },
		{ "/a*c", "/ab/c", false, false },
		{ "/a*b*c", "/abcbc", true, true },
		{ "/?", "/\xc3\xa9", true, true },
		{ "/?", "/\xff", true, true },
		{ "/?", "/ab", false, false },
		{ "/a?", "/a", false, false },
		{ "/**/x", "/x", true, true },
		{ "/**/x", "/a/b/x/y", false, true },
		{ "/**/a/b", "/a/a/b", true, true },
		{ "/**/a/**/b", "/x/a/y/a/c", false, false },
		{ "/[ab]", "/a", false, false },
		{ "/\\*", "/a", false, false },
		{ "/\\*", "/*", true, true },
		{ "/*\\?", "/a?", true, true },
		{ "/*\\?", "/ab", false, false },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (pattern_matches(cases[i].pattern, cases[i].path) != cases[i].matches ||
		    pattern_covers(cases[i].pattern, cases[i].path) != cases[i].covers)
			fail_msg("%s against %s", cases[i].pattern, cases[i].path);
}

TEST(splitting_and_joining_are_inverses)
{
	static const char *const cases[][3] = {
		{ "/", "/", "" },
		{ "/a\\*/b", "/a*/b", "" },
		{ "/a\\\\/b*/c", "/a\\", "/b*/c" },
		{ "/**/x", "/", "/**/x" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *rest;

		assert_text(pattern_split(cases[i][0], &rest), cases[i][1]);
		assert_string_equal(rest, cases[i][2]);
		assert_text(pattern_join(cases[i][1], rest), cases[i][0]);
	}
}

TEST(remainders_continue_beneath_a_folder)
{
	static const char *const cases[][3] = {
		{ "/a/b/c", "/a", "/b/c" },
		{ "/a/b", "/x", "" },
		{ "/a/b", "/", "/a/b" },
		{ "/a/**/b/c", "/a", "/**/b/c" },
		{ "/a/**/b/c", "/a/x/b", "/**/b/c /c" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_STRLIST struct strlist tails = { 0 };

		pattern_remainders(cases[i][0], cases[i][1], &tails);
		assert_text(strlist_join(&tails, " "), cases[i][2]);
	}
}

TEST(a_rule_for_files_spares_folders_and_what_is_in_them)
{
	char *excepts[] = { "/w/tests" };
	const struct path_rule rule = { .pattern = "/w/**/.env",
					.files_only = true,
					.except = { excepts, 1, 1 } };

	assert_true(path_rule_covers(&rule, "/w/a/.env", false));
	assert_false(path_rule_covers(&rule, "/w/a/.env", true));
	assert_false(path_rule_covers(&rule, "/w/.env/bin", false));
	assert_false(path_rule_covers(&rule, "/w/tests/a/.env", false));
	assert_true(path_rule_covers(&rule, "/w/.env/.env", false));
}

TEST(abstract_names_are_literal)
{
	const struct path_rule rule = { .kind = RULE_SOCKET, .pattern = "@a/*" };

	assert_true(path_rule_covers(&rule, "@a/*", false));
	assert_false(path_rule_covers(&rule, "@a/b", false));
	assert_false(path_rule_covers(&(struct path_rule){ .pattern = "/" }, "@a", false));
	assert_false(path_rule_is_pattern(&rule));
}

TEST(waypoints_are_the_named_folders_of_restrictions)
{
	char *excepts[] = { "/w/**/node_modules" };
	struct path_rule rules[] = {
		{ .kind = RULE_WRITE, .pattern = "/w/granted/x" },
		{ .kind = RULE_PROTECT,
		  .pattern = "/w/**/.claude/settings.json",
		  .except = { excepts, 1, 1 } },
	};
	const struct policy policy = { .paths = { rules, 2, 2 } };

	assert_ptr_equal(find_waypoint_rule(&policy, "/w"), &rules[1]);
	assert_ptr_equal(find_waypoint_rule(&policy, "/w/a/.claude"), &rules[1]);
	assert_null(find_waypoint_rule(&policy, "/w/a"));
	assert_null(find_waypoint_rule(&policy, "/w/granted"));
	assert_null(find_waypoint_rule(&policy, "/w/.claude/settings.json"));
	assert_null(find_waypoint_rule(&policy, "/w/node_modules/.claude"));
	assert_null(find_waypoint_rule(&policy, "@w"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_canonical_patterns_are_valid),
		cmocka_unit_test(length_and_depth_are_bounded),
		cmocka_unit_test(wildcards_match_as_documented),
		cmocka_unit_test(splitting_and_joining_are_inverses),
		cmocka_unit_test(remainders_continue_beneath_a_folder),
		cmocka_unit_test(a_rule_for_files_spares_folders_and_what_is_in_them),
		cmocka_unit_test(abstract_names_are_literal),
		cmocka_unit_test(waypoints_are_the_named_folders_of_restrictions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
