#include "base/text.h"

#include "base/json.h"
#include "base/sentence.h"
#include "base/spelling.h"

#include "support/testing.h"

TEST(escapes_are_exact_and_reversible)
{
	/* The bytes, their stored form and their form on a terminal. */
	static const char *const cases[][3] = {
		{ "caf\xc3\xa9 \xf0\x9f\x98\x80", "caf\xc3\xa9 \xf0\x9f\x98\x80",
		  "caf\xc3\xa9 \xf0\x9f\x98\x80" },
		{ "a\n\x1b", "a\n\x1b", "a\\x0a\\x1b" },
		{ "\xff\xc3", "\\xff\\xc3", "\\xff\\xc3" },
		{ "\xc3(", "\\xc3(", "\\xc3(" },
		{ "\xc0\xaf", "\\xc0\\xaf", "\\xc0\\xaf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80" },
		{ "\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xe2\x80\xa8", "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },
		{ "\\x41 \\n", "\\x5cx41 \\n", "\\x5cx41 \\n" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_text(text_escape(cases[i][0], strlen(cases[i][0])), cases[i][1]);
		assert_text(text_for_terminal(cases[i][0]), cases[i][2]);
		assert_text(text_unescape(cases[i][1]), cases[i][0]);
		assert_text(text_unescape(cases[i][2]), cases[i][0]);
	}
	assert_text(text_escape("a\0b", 3), "a\\x00b");
	assert_null(text_unescape("a\\x00b"));
	assert_text(sentence_for_terminal("$'\\x0a'\n"), "$'\\x0a'\\x0a");
}

TEST(shell_words_are_quoted_only_as_needed)
{
	assert_text(text_for_shell("/a/b-c.d"), "/a/b-c.d");
	assert_text(text_for_shell(""), "''");
	assert_text(text_for_shell("a $b"), "'a $b'");
	assert_text(text_for_shell("it's\n"), "$'it\\x27s\\x0a'");
}

TEST(paths_are_compared_by_whole_names)
{
	assert_string_equal(path_beneath("/a/b", "/a"), "/b");
	assert_string_equal(path_beneath("/a", "/a"), "");
	assert_string_equal(path_beneath("/a", "/"), "/a");
	assert_null(path_beneath("/ab", "/a"));
	assert_text(path_abbreviate("/h/x", "/h"), "~/x");
	assert_text(path_abbreviate("/hx", "/h"), "/hx");
	assert_text(path_abbreviate("/x", "/"), "/x");
	assert_true(text_equal(NULL, NULL));
	assert_false(text_equal("", NULL));
}

TEST(json_lines_are_ascii_and_keep_every_byte)
{
	AUTO_STRLIST struct strlist list = { 0 };
	AUTO_STRLIST struct strlist back = { 0 };

	strlist_add(&list, "\xff\x7f\n\xc3\xa9");
	json_auto_t *json = json_pack("{so so si ss}", "l", json_from_strlist(&list), "n",
				      json_from_bytes(NULL), "i", 7, "s", "t");
	assert_text(json_to_line(json),
		    "{\"l\":[\"\\\\xff\\u007F\\n\\u00E9\"],\"n\":null,\"i\":7,\"s\":\"t\"}\n");
	assert_int_equal(json_to_strlist(json_object_get(json, "l"), &back), 0);
	assert_int_equal(json_to_strlist(NULL, &back), 0);
	assert_int_equal(json_to_strlist(json, &back), -EINVAL);
	assert_int_equal(back.count, 1);
	assert_true(strlist_has(&back, list.items[0]));
	assert_int_equal(json_get_integer(json, "i"), 7);
	assert_string_equal(json_get_text(json, "s"), "t");
	assert_null(json_to_bytes(json));
}

TEST(the_nearest_spelling_wins_if_it_is_near)
{
	struct spelling near = { .word = "Protcet" }, far = { .word = "ab" };

	spelling_offer(&near, "project");
	spelling_offer(&near, "protect");
	spelling_offer(&far, "cd");
	assert_string_equal(near.best, "protect");
	assert_null(far.best);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escapes_are_exact_and_reversible),
		cmocka_unit_test(shell_words_are_quoted_only_as_needed),
		cmocka_unit_test(paths_are_compared_by_whole_names),
		cmocka_unit_test(json_lines_are_ascii_and_keep_every_byte),
		cmocka_unit_test(the_nearest_spelling_wins_if_it_is_near),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
