#include <string.h>

#include "base/text.h"
#include "cgfence/options/proxies.h"
#include "cgfence/run/desktop.h"
#include "explain/offer.h"
#include "explain/risk.h"

#include "support/scene.h"
#include "support/testing.h"

struct example {
	const char *access, *target;
	const char *part; /* of the risk; NULL if there is none */
};

static void check(const struct example *example, const char *target, bool is_folder)
{
	const char *risk = access_risk(&scene.policy, example->access, target, is_folder);

	if (example->part ? !risk || !strstr(risk, example->part) : risk != NULL)
		fail_msg("%s %s: %s", example->access, target, risk ?: "no risk");
}

TEST(files)
{
	static const struct example examples[] = {
		{ "read", ".ssh/id_ed25519", "hides" },
		{ "read", "work/svc/.env", "secrets" },
		{ "read", "other/deploy.pem", "secrets" },
		{ "read", ".zsh_history", "secrets" },
		{ "read", "other/token.c", NULL },
		{ "read", ".config/tool/init.lua", NULL },
		{ "write", ".config/tool/init.lua", "act on" },
		{ "write", ".bashrc", "act on" },
		{ "write", ".xprofile", "act on" },
		{ "write", ".bashrc.d/a", "act on" },
		{ "write", ".cargo/bin/cargo", "act on" },
		{ "write", ".cargo/config.toml", "act on" },
		{ "write", "work/.git/hooks/pre-commit", "act on" },
		{ "write", ".cache/tool/entry", NULL },
		{ "write", "other/notes", NULL },
	};

	scene_load("version: 1");
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		check(&examples[i], scene_path(examples[i].target), false);
}

TEST(folders)
{
	scene_load("version: 1");
	check(&(struct example){ "read", .part = "unrelated" }, scene.home, true);
	check(&(struct example){ "write", .part = "unrelated" }, scene_path(".cache"), true);
	check(&(struct example){ .access = "list" }, scene.home, true);
	check(&(struct example){ "list", .part = "hides" }, scene_path(".ssh"), true);
	check(&(struct example){ .access = "write" }, scene_path(".ccache"), true);
}

TEST(peers)
{
	static const struct example examples[] = {
		{ "host", "192.0.2.4:3128", "proxy" },
		{ "host", "proxy.example", "proxy" },
		{ "host", "gate.example", "proxy" },
		{ "host", "gate.example:8080", "proxy" },
		{ "host", "gate.example:22", NULL },
		{ "host", "127.0.0.1:7890", "proxy" },
		{ "host", "localhost:8080", NULL },
		{ "host", "localhost:2375", "containers" },
		{ "socket", "/run/user/1000/keyring/ssh", "acts for" },
		{ "socket", "@/tmp/.X11-unix/X0", "acts for" },
		{ "socket", "/run/postgresql/.s.PGSQL.5432", NULL },
		{ "listen", "8080", NULL },
	};

	setenv("https_proxy", "http://me:p@ss/word@gate.example:8080/", true);
	setenv("ALL_PROXY", "localhost:7890", true);
	proxies_of_environment(&scene.request.proxies);
	scene_load("version: 1");
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		check(&examples[i], examples[i].target, false);
	FOR_EACH(proxy, &scene.policy.proxies)
		assert_null(strstr(*proxy, "word"));
}

TEST(what_lasts)
{
	const struct surroundings around = { "/home/a", "/home/a/.cache/work/app" };

	assert_text(lasting_path(&around, "/home/a/.cache/cc/0/stats", false), "/home/a/.cache/cc");
	assert_text(lasting_path(&around, "/home/a/.cache/work/x", false), "/home/a/.cache/work/x");
	assert_text(lasting_path(&around, "/home/a/out/a.tmp.Xy12Zq", true), "/home/a/out");
	assert_text(lasting_path(&around, "/home/a/out/20260101", false), "/home/a/out/20260101");
	assert_text(lasting_path(&around, "/home/a/out/report", true), "/home/a/out/report");
	assert_null(lasting_path(&around, "/home/a/.tool.tmp.Xy12Zq", true));
}

TEST(a_notification_is_inert)
{
	scene_load("version: 1");
	json_auto_t *request = json_pack("{ss ss ss ss}", "sandbox", "box", "access", "read",
					 "target", scene_path(".aws/x"), "reason", "<a href=x>&\n");

	assert_text(desktop_text(request, &scene.policy),
		    "Careful: what the policy hides is credentials, as a rule. Answer in `cgfence "
		    "watch`. box asks to read ~/.aws/x. It says: &lt;a href=x&gt;&amp;\\\\x0a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(files),
		SCENE_TEST(folders),
		SCENE_TEST(peers),
		cmocka_unit_test(what_lasts),
		SCENE_TEST(a_notification_is_inert),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
