#include "cgfence/shim/start_up.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "support/scene.h"

#include "support/testing.h"

#define LINE "export PATH=\"$HOME/.config/cgfence/shims:$PATH\" # cgfence shim"

static char *text_of(const char *path)
{
	struct buffer text = { 0 };

	assert_int_equal(file_read(AT_FDCWD, scene_path(path), 1000, &text), 0);
	return buffer_take(&text);
}

/* The files that changed, then the problems. */
static char *set(const char *shell, bool is_wanted)
{
	AUTO_STRLIST struct strlist changed = { 0 };
	AUTO_STRLIST struct strlist problems = { 0 };

	setenv("SHELL", shell, true);
	unsetenv("ZDOTDIR");
	unsetenv("XDG_CONFIG_HOME");
	start_up_set(scene.home, is_wanted, &changed, &problems);
	strlist_add_all(&changed, &problems);
	return strlist_join(&changed, " ");
}

TEST(the_line_comes_last_once_and_goes_again)
{
	scene_file(".bashrc", "a\n" LINE "\r\nno final newline");
	assert_text(set("/bin/bash", true), "~/.profile ~/.bashrc");
	assert_text(text_of(".bashrc"), "a\nno final newline\n" LINE "\n");
	assert_text(set("/bin/bash", true), "");
	assert_text(set("/usr/bin/fish", true), "~/.config/fish/config.fish");
	assert_text(set("/bin/zsh", false), "~/.profile ~/.bashrc ~/.config/fish/config.fish");
	assert_text(text_of(".bashrc"), "a\nno final newline\n");
}

TEST(a_file_that_cannot_be_changed_is_named)
{
	scene_link(".bashrc", "gone/bashrc");
	scene_file(".zshrc/a", "");
	AUTO_FREE char *said = set("/bin/bash", true);
	assert_contains(said, "~/.profile cannot change ~/.bashrc: No such file");
	assert_contains(said, "cannot change ~/.zshrc");
	assert_contains(said, "End it with this line yourself: " LINE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(the_line_comes_last_once_and_goes_again),
		SCENE_TEST(a_file_that_cannot_be_changed_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
