#include "cgfence/setup/cmdline.h"

#include "support/testing.h"

/* Setting the value gives `after`, and putting the old one back gives every byte back. */
static void assert_edit(enum cmdline_syntax syntax, const char *before, const char *after)
{
	AUTO_FREE char *old = cmdline_get(before, syntax, "lsm");

	assert_text(cmdline_set(before, syntax, "lsm", "a,bpf"), after);
	assert_text(cmdline_get(after, syntax, "lsm"), "a,bpf");
	assert_text(cmdline_set(after, syntax, "lsm", old), before);
}

TEST(a_word_is_added_whatever_the_line_ends)
{
	assert_edit(CMDLINE_FILE, "ro quiet\n", "ro quiet lsm=a,bpf\n");
	assert_edit(CMDLINE_FILE, "ro quiet", "ro quiet lsm=a,bpf");
	assert_edit(CMDLINE_FILE, "ro\r\nquiet \r\n\r\n", "ro\r\nquiet lsm=a,bpf \r\n\r\n");
	assert_edit(CMDLINE_FILE, "", "lsm=a,bpf\n");
	assert_edit(CMDLINE_FILE, "\xef\xbb\xbflsm=a\n", "\xef\xbb\xbflsm=a,bpf\n");
}

TEST(comments_are_not_words)
{
	assert_edit(CMDLINE_FILE, "# lsm=x\nro # it's \"lsm=y\n# end",
		    "# lsm=x\nro lsm=a,bpf # it's \"lsm=y\n# end");
	assert_edit(CMDLINE_FILE, "# nothing", "lsm=a,bpf\n# nothing");
	assert_edit(CMDLINE_PLAIN, "ro # lsm=a", "ro # lsm=a,bpf");
}

TEST(the_kernel_s_rules_for_words_hold)
{
	assert_edit(CMDLINE_PLAIN, "lsm=x ro lsm=a quiet", "lsm=x ro lsm=a,bpf quiet");
	assert_edit(CMDLINE_PLAIN, "lsm=\"a\" ro", "lsm=\"a,bpf\" ro");
	assert_edit(CMDLINE_PLAIN, "\"lsm=a\" ro", "\"lsm=a,bpf\" ro");
	assert_edit(CMDLINE_PLAIN, "lsm= ro", "lsm=a,bpf ro");
	assert_edit(CMDLINE_PLAIN, "x=\"1 lsm=2\" lsm.debug xlsm=3",
		    "x=\"1 lsm=2\" lsm.debug xlsm=3 lsm=a,bpf");
	assert_edit(CMDLINE_PLAIN, "ro -- lsm=init", "ro lsm=a,bpf -- lsm=init");
	assert_true(cmdline_has_open_quote("x=\"1 2", CMDLINE_PLAIN));
	assert_false(cmdline_has_open_quote("x=\"1 2\"", CMDLINE_PLAIN));
}

TEST(only_an_entry_s_options_count)
{
	assert_edit(
		CMDLINE_ENTRY,
		"title lsm=x\noptions ro\n  options\tquiet\r\n#options lsm=y\nlinux /k",
		"title lsm=x\noptions ro\n  options\tquiet lsm=a,bpf\r\n#options lsm=y\nlinux /k");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_word_is_added_whatever_the_line_ends),
		cmocka_unit_test(comments_are_not_words),
		cmocka_unit_test(the_kernel_s_rules_for_words_hold),
		cmocka_unit_test(only_an_entry_s_options_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
