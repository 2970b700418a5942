/* ${path_tools}, ${shell_files} and ${tool_secrets}, in a lived-in home. */
#include "base/buffer.h"
#include "policy/resolve/history.h"
#include "support/scene.h"

#include "support/testing.h"

#define PROGRAM "program() { mkdir -p \"${1%/*}\"; echo \"${2-}\" >\"$1\"; chmod 755 \"$1\"; }; "

/* Each folder starts at the home. */
static void load_with_path(const char *const *folders)
{
	AUTO_BUFFER struct buffer path = { 0 };

	buffer_add_text(&path, "PATH=");
	for (; *folders; folders++)
		buffer_printf(&path, "%s:", scene_path(*folders));
	buffer_add_text(&path, "/usr/bin:/bin");
	strlist_done(&scene.request.environment);
	strlist_add(&scene.request.environment, path.data);
	scene_load("version: 1");
}

#define WITH_PATH(...) load_with_path((const char *[]){ __VA_ARGS__, NULL })

TEST(an_installers_tree_is_open_but_for_its_credentials)
{
	scene_shell(PROGRAM "program miniconda3/bin/python3; mkdir miniconda3/conda-meta;"
			    "program .nvm/versions/node/v20.1.0/bin/node");
	scene_file("miniconda3/ssl/cacert.pem", "x");
	scene_file("miniconda3/.condarc", "x");
	scene_file("miniconda3/envs/a/pip.conf", "x");
	scene_file(".nvm/versions/node/v20.1.0/etc/npmrc", "x");
	WITH_PATH("miniconda3/bin", ".nvm/versions/node/v20.1.0/bin");
	assert_right("miniconda3/ssl/cacert.pem", "read");
	assert_right(".nvm/versions/node/v20.1.0/lib/x", "read");
	assert_right("miniconda3/.condarc", "hide");
	assert_right("miniconda3/envs/a/pip.conf", "hide");
	assert_right(".nvm/versions/node/v20.1.0/etc/npmrc", "hide");
	assert_right("notes", "none");
}

TEST(of_any_other_prefix_only_the_parts_of_an_install_are_open)
{
	scene_shell(PROGRAM "program .tool/bin/tool; program .pyenv/shims/python;"
			    "program Dropbox/bin/x; program .local/bin/y; program bin/z;"
			    "mkdir -p .tool/lib .pyenv/versions/3.12.1 Dropbox/lib .local/lib lib");
	scene_file(".local/share/app/login", "x");
	scene_file(".pyenv/versions/3.12.1/pip.conf", "x");
	WITH_PATH(".tool/bin", ".pyenv/shims", "Dropbox/bin", ".local/bin", "bin");
	assert_right(".tool/lib/x", "read");
	assert_right(".tool/config.yml", "none");
	assert_right(".pyenv/versions/3.12.1/bin/python", "read");
	assert_right(".pyenv/versions/3.12.1/pip.conf", "hide");
	assert_right("Dropbox/bin/x", "read");
	assert_right("Dropbox/taxes", "none");
	assert_right(".local/lib/python3/x", "read");
	assert_right(".local/share/app/login", "none");
	assert_right("bin/z", "read");
	assert_right("lib/x", "none");
}

TEST(links_interpreters_and_wrappers_are_followed)
{
	scene_shell(PROGRAM
		    "program pythons/cpython-3.12/bin/python; T=.local/share/uv/tools/x;"
		    "program $T/bin/x \"#!$PWD/$T/bin/python\"; touch $T/pyvenv.cfg;"
		    "ln -s $PWD/pythons/cpython-3.12/bin/python $T/bin/python;"
		    "program apps/editor/run; program Downloads/a.AppImage;"
		    "program .local/bin/edit '#!/bin/sh\nexec \"$HOME/apps/editor/run\" ~/notes';"
		    "program global/node_modules/a/cli.js; echo x >notes;"
		    "ln -s $PWD/$T/bin/x $PWD/Downloads/a.AppImage $PWD/notes "
		    "$PWD/global/node_modules/a/cli.js .local/bin");
	WITH_PATH(".local/bin");
	assert_right(".local/share/uv/tools/x/lib/site-packages/x.py", "read");
	assert_right("pythons/cpython-3.12/lib/os.py", "read");
	assert_right("apps/editor/run", "read");
	assert_right("global/node_modules/b/index.js", "read");
	assert_right("Downloads/a.AppImage", "read");
	assert_right("Downloads/statement.pdf", "none");
	assert_right("notes", "none");
}

TEST(the_home_and_what_holds_projects_are_never_opened)
{
	scene_shell(PROGRAM "program ./tool; program src/build; mkdir src/app .local");
	scene_workspace("src/app");
	WITH_PATH(".", "..", "src", ".local");
	assert_right("tool", "read");
	assert_right("src/build", "read");
	assert_right("notes", "none");
	assert_right("src/other/code", "none");
	assert_right(".local/share/x", "none");
}

TEST(private_files_in_a_folder_of_programs_are_hidden)
{
	scene_shell(PROGRAM "program bin/get-token; cd bin; chmod 755 .;"
			    "for f in .env api-token.txt helpers.sh mine; do echo x >$f; done;"
			    "chmod 644 .env api-token.txt helpers.sh; chmod 600 mine");
	WITH_PATH("bin");
	assert_right("bin/get-token", "read");
	assert_right("bin/helpers.sh", "read");
	assert_right("bin/.env", "hide");
	assert_right("bin/api-token.txt", "hide");
	assert_right("bin/mine", "hide");
	assert_true(policy_is_quiet(&scene.policy, scene_path("bin/mine")));
}

TEST(what_a_checkout_or_a_sandbox_put_on_the_path_leads_nowhere)
{
	scene_shell(PROGRAM "program private-1.0/bin/a; program private-1.0/bin/b;"
			    "mkdir -p cloned/.git cloned/bin earlier/bin;"
			    "ln -s $PWD/private-1.0/bin/a cloned/bin");
	scene_workspace("earlier");
	scene_load("version: 1");
	assert_int_equal(history_record(&scene.policy, &scene.error), 0);
	scene_shell(PROGRAM "ln -s $PWD/private-1.0/bin/a earlier/bin; touch earlier/VERSION;"
			    "program earlier/bin/c \"#!$PWD/private-1.0/bin/b\"");
	scene_workspace("work");
	WITH_PATH("cloned/bin", "earlier/bin");
	assert_right("earlier/bin/c", "read");
	assert_right("earlier/source", "none");
	assert_right("private-1.0/bin/a", "none");
	assert_right("private-1.0/bin/b", "none");
}

TEST(what_the_shell_reads_is_open_unless_it_holds_a_secret)
{
	scene_file(".bashrc", "export NVM_DIR=\"$HOME/.nvm\"\n"
			      "[ -s \"$NVM_DIR/nvm.sh\" ] && \\. \"$NVM_DIR/nvm.sh\"\n"
			      "for rc in ~/.bashrc.d/*; do . \"$rc\"; done\n"
			      "source ~/.work.sh; . ~/.cargo/env\n");
	scene_file(".nvm/nvm.sh", "nvm() { :; }");
	scene_file(".bashrc.d/aliases", ". ~/.more");
	scene_file(".bashrc.d/database", "export URL=postgres://me:hunter22@db.example/x");
	scene_file(".more", "export KEY_FILE=/a API_TOKEN=$(pass api)");
	scene_file(".work.sh", "export API_TOKEN=abc");
	scene_file(".cargo/env", "export PATH=~/.cargo/bin:$PATH");
	scene_file(".zshenv", "ZDOTDIR=${XDG_CONFIG_HOME:-$HOME/.config}/zsh");
	scene_file(".config/zsh/.zshrc", "ZSH=~/.oh-my-zsh; source $ZSH/oh-my-zsh.sh");
	scene_file(".oh-my-zsh/oh-my-zsh.sh", "");
	scene_file(".oh-my-zsh/custom/mine.zsh", "export MY_PASSWORD=x");
	WITH_PATH("bin");
	assert_right(".nvm/alias/default", "read");
	assert_right(".bashrc.d/aliases", "read");
	assert_right(".more", "read");
	assert_right(".cargo/env", "read");
	assert_right(".config/zsh/.zshrc", "read");
	assert_right(".oh-my-zsh/lib/git.zsh", "read");
	assert_right(".bashrc.d/database", "hide");
	assert_right(".work.sh", "hide");
	assert_right(".oh-my-zsh/custom/mine.zsh", "hide");
	assert_right(".config/zsh/.zsh_history", "none");
	assert_right(".cargo/other", "none");
}

TEST(a_script_that_a_sandbox_can_write_opens_nothing)
{
	scene_file(".bashrc", ". ~/work/env.sh");
	scene_file("work/env.sh", ". ~/diary");
	scene_file("diary", "x");
	WITH_PATH("bin");
	assert_right("diary", "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(an_installers_tree_is_open_but_for_its_credentials),
		SCENE_TEST(of_any_other_prefix_only_the_parts_of_an_install_are_open),
		SCENE_TEST(links_interpreters_and_wrappers_are_followed),
		SCENE_TEST(the_home_and_what_holds_projects_are_never_opened),
		SCENE_TEST(private_files_in_a_folder_of_programs_are_hidden),
		SCENE_TEST(what_a_checkout_or_a_sandbox_put_on_the_path_leads_nowhere),
		SCENE_TEST(what_the_shell_reads_is_open_unless_it_holds_a_secret),
		SCENE_TEST(a_script_that_a_sandbox_can_write_opens_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
