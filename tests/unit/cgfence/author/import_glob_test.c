#include "cgfence/author/import_glob.h"

#include "support/testing.h"

TEST(each_syntax_comes_to_the_same_paths)
{
	static const struct {
		enum glob_syntax syntax;
		bool is_broader;
		const char *glob, *texts;
	} cases[] = {
		{ GLOB_SRT, false, "**.pem", "**/*.pem" },
		{ GLOB_SRT, false, "a**b", "a*b a*/**/*b" },
		{ GLOB_SRT, false, "a**/b", "ab a*/**/b" },
		{ GLOB_SRT, false, "a/***/b", "a/*b a/**/b" },
		{ GLOB_SRT, false, "a***/b", "a*b a*/**/b" },
		{ GLOB_SRT, false, "a**", "a*" },
		{ GLOB_SRT, false, "a/**", "a" },
		{ GLOB_SRT, false, "/**", "/" },
		{ GLOB_SRT, false, "k[a-c]", "ka kb kc" },
		{ GLOB_SRT, false, "k[!a]", "k! ka" },
		{ GLOB_SRT, false, "a\\*", "a\\*" },
		{ GLOB_SRT, false, "a[b", "a[b" },
		{ GLOB_SRT, false, "[.x][.]/up", "x./up" },
		{ GLOB_SRT, true, "[~]/a", "?/a" },
		{ GLOB_SRT, true, "a[+-9]b/c", "a*" },
		{ GLOB_SRT, true, "k[a-zA-Z]", "k?" },
		{ GLOB_GITIGNORE, false, "a**b", "a*b" },
		{ GLOB_GITIGNORE, false, "a/**/b", "a/**/b" },
		{ GLOB_GITIGNORE, false, "app/\\[id\\]", "app/[id]" },
		{ GLOB_GITIGNORE, false, "*.{a,b}", "*.{a,b}" },
		{ GLOB_GITIGNORE, true, "k[!a]", "k?" },
		{ GLOB_GITIGNORE, true, "k[[:digit:]]x", "k*" },
		{ GLOB_GITIGNORE, true, "a\\*", "a?" },
		{ GLOB_CODEX, false, "*.{a,b{c,d/e}}", "*.a *.bc *.bd/e" },
		{ GLOB_CODEX, false, "{a,b}", "{a,b}" },
		{ GLOB_CODEX, true, "x{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}*", "x*" },
		{ GLOB_NONE, false, "a[b]\\c", "a[b]\\c" },
		{ GLOB_NONE, true, "a*", "a?" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_TRANSLATION struct translation result = { 0 };

		glob_translate("", cases[i].glob, cases[i].syntax, &result);
		assert_text(strlist_join(&result.texts, " "), cases[i].texts);
		assert_int_equal(result.is_broader, cases[i].is_broader);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_syntax_comes_to_the_same_paths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
