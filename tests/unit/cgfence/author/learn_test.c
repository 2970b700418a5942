#include "cgfence/author/learn.h"

#include "base/text.h"
#include "explain/generalize.h"
#include "support/scene.h"

#include "support/testing.h"

static struct lesson lesson;

static void begin(void)
{
	json_auto_t *event =
		json_pack("{ss ss ss ss}", "type", "start", "workspace", scene.request.workspace,
			  "policy", "node+gone", "mode", "audit");

	lesson.home = scene.home;
	lesson.uid = scene.request.uid;
	lesson_add(&lesson, event);
}

static void deny(const char *op, const char *target, const char *rule)
{
	json_auto_t *event = json_pack("{ss ss so ss}", "type", "denial", "op", op, "target",
				       json_from_bytes(target), "rule", rule);

	lesson_add(&lesson, event);
}

static void touch(const char *op, const char *path)
{
	deny(op, scene_path(path), "default");
}

/* Loads the result as the scene's policy, and returns its text. */
static const char *conclude(void)
{
	AUTO_DRAFT struct draft draft = { 0 };
	AUTO_STRLIST struct strlist warnings = { 0 };

	lesson_draft(&lesson, &draft, &warnings);
	lesson_done(&lesson);
	char *text = draft_render(&draft);
	strlist_adopt(&scene.texts, text);
	scene_load(text);
	return text;
}

TEST(thousands_of_files_become_a_folder)
{
	begin();
	touch("read", "stale/run");
	begin();
	for (int i = 0; i < 3000; i++) {
		AUTO_FREE char *path = xasprintf("sdk/lib/%c/f%c%c", 'a' + i % 26,
						 'a' + i / 26 % 26, 'a' + i / 676);

		touch("read", path);
	}
	touch("read", ".toolrc");
	touch("read", ".otherrc");
	touch("read", ".thirdrc");
	touch("create", ".cache/tool/a");
	touch("read", ".cache/tool/b");
	const char *text = conclude();
	assert_contains(
		text, "extends:\n  - node\n\nfiles:\n  read:\n    - ~/.otherrc\n    - ~/.thirdrc\n "
		      "   - ~/.toolrc\n    - ~/sdk/lib\n  write:\n    - ~/.cache/tool\n");
	assert_contains(text, "gone was a file");
	assert_right("stale/run", "none");
}

TEST(what_changes_from_run_to_run_is_not_written_down)
{
	static const char *const cases[][2] = {
		{ "/proc/4242/task/4243/io", "/proc/*/task" },
		{ "/dev/pts/7", "/dev/pts/*" },
		{ "/var/tmp/build-x8Kq2Z/a.o", "/var/tmp/build-*" },
		{ "/var/tmp/tmpabcdefgh", "/var/tmp/tmp*" },
		{ "/h/.state.json.tmp.4242.a1b2", "/h/.state.json.tmp.*" },
		{ "/h/.cache/tool/3f9a1c0d/out", "/h/.cache/tool" },
		{ "/h/.cache/3f9a1c0d", "/h/.cache/3f9a1c0d" },
		{ "/h/sdk/python3.11/x86_64/libssl.so.3", "/h/sdk/python3.11/x86_64/libssl.so.3" },
		{ "/run/user/1000/bus", "/run/user/1000/bus" },
		{ "/h/a*${b}\xff", "/h/a??{b}?" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_text(
			generalize_volatile(&(struct surroundings){ "/h", "/h/w" }, cases[i][0]),
			cases[i][1]);
}

TEST(credentials_are_flagged_and_never_granted)
{
	begin();
	deny("read", scene_path(".ssh/id_ed25519"), "hide ~/.ssh");
	deny("trace", "process 1", "built in");
	touch("read", ".config/tool/API_Token");
	touch("read", ".config/tool/a");
	touch("read", ".config/tool/b");
	touch("read", ".config/tool/token.py");
	const char *text = conclude();
	assert_right(".ssh/id_ed25519", "hide");
	assert_right(".config/tool/API_Token", "deny");
	assert_right(".config/tool/token.py", "read");
	assert_contains(text,
			"not granted: read ~/.ssh/id_ed25519: the rule `hide ~/.ssh` forbids it");
	assert_contains(text,
			"not granted: read ~/.config/tool/API_Token: it looks like a credential");
	assert_contains(text, "no policy can allow it");
}

TEST(a_shared_folder_is_never_granted_whole)
{
	scene_file(".config/x", "");
	begin();
	deny("read", scene.home, "default");
	touch("create", ".config");
	touch("create", "out.txt");
	conclude();
	assert_right(scene.home, "read");
	assert_right(".config", "write");
	assert_right("out.txt", "write");
	assert_right(".config/x", "none");
	assert_right("other", "none");
}

TEST(destinations_are_learnt_as_reached)
{
	begin();
	deny("resolve", "db.example.org", "default");
	deny("connect", "db.example.org:5432", "default");
	deny("resolve", "web.example.org", "default");
	deny("resolve", "*.example.org", "default");
	deny("connect", "127.0.0.1:6379", "default");
	deny("send", "[2001:db8::1]:53", "default");
	deny("connect", "/run/db.sock", "default");
	deny("listen", "192.0.2.4:8080", "default");
	assert_contains(conclude(), "  allow:\n    - \"db.example.org:5432\"\n    - "
				    "\"localhost:6379\"\n    - \"[2001:db8::1]:53\"\n"
				    "    - web.example.org # looked up only, so its port is a "
				    "guess\n  listen:\n    - 8080\n  sockets:\n    - /run/db.sock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(thousands_of_files_become_a_folder),
		SCENE_TEST(what_changes_from_run_to_run_is_not_written_down),
		SCENE_TEST(credentials_are_flagged_and_never_granted),
		SCENE_TEST(a_shared_folder_is_never_granted_whole),
		SCENE_TEST(destinations_are_learnt_as_reached),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
