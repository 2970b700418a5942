#include "cgfence/run/agent_copies.h"

#include "base/json.h"
#include "support/scene.h"

#include "support/testing.h"

/* The copy after a start, once the user's file and, unless NULL, the copy hold these. */
static char *start(const char *users, const char *copys)
{
	static const char *const pinned[] = { "run", NULL };
	struct agent_copies copies = { .is_quiet = true };

	scene_file("real.json", users);
	if (copys)
		scene_file("own/copy.json", copys);
	ARRAY_PUSH(&copies,
		   (struct agent_copy){ COPY_JSON, xstrdup(scene_path("real.json")),
					xstrdup(scene_path("own/copy.json")), pinned, NULL });
	agent_copies_make(&copies);
	agent_copies_done(&copies);
	json_auto_t *copy = json_load_file(scene_path("own/copy.json"), 0, NULL);
	return json_dumps(copy, JSON_COMPACT | JSON_SORT_KEYS);
}

TEST(changes_of_both_sides_are_kept_and_the_users_win)
{
	assert_text(start("{\"a\":1,\"b\":1,\"c\":1,\"d\":1}", NULL),
		    "{\"a\":1,\"b\":1,\"c\":1,\"d\":1}");
	assert_text(start("{\"a\":1,\"b\":2,\"d\":2}", "{\"a\":3,\"b\":1,\"c\":1,\"d\":3,\"e\":3}"),
		    "{\"a\":3,\"b\":2,\"d\":2,\"e\":3}");
}

TEST(a_default_does_not_undo_trust_but_a_withdrawal_does)
{
	assert_text(start("{}", "{\"p\":{\"trust\":true}}"), "{\"p\":{\"trust\":true}}");
	assert_text(start("{\"p\":{\"trust\":false}}", NULL), "{\"p\":{\"trust\":true}}");
	assert_text(start("{\"p\":{\"trust\":true}}", NULL), "{\"p\":{\"trust\":true}}");
	assert_text(start("{\"p\":{\"trust\":false}}", NULL), "{\"p\":{\"trust\":false}}");
}

TEST(a_pinned_key_is_the_users_at_any_depth)
{
	assert_text(start("{\"run\":[1]}", "{\"run\":[2],\"p\":{\"q\":{\"run\":[2],\"n\":2}}}"),
		    "{\"p\":{\"q\":{\"n\":2}},\"run\":[1]}");
	assert_text(start("{\"p\":1}", "{\"p\":{\"run\":[2]}}"), "{\"p\":1}");
	assert_text(start("{\"p\":1}", "{\"p\":{\"run\":[2]}}"), "{\"p\":{}}");
}

TEST(files_as_programs_leave_them)
{
	assert_text(
		start("\xef\xbb\xbf{\"a\":\"\\ud83d|\\ud83d\\ude00|\\\\ud83d\"}\r\n", "{broken"),
		"{\"a\":\"\xef\xbf\xbd|\xf0\x9f\x98\x80|\\\\ud83d\"}");
	assert_text(start("{broken", "{\"kept\":1,\"run\":[2]}"), "{\"kept\":1}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(changes_of_both_sides_are_kept_and_the_users_win),
		SCENE_TEST(a_default_does_not_undo_trust_but_a_withdrawal_does),
		SCENE_TEST(a_pinned_key_is_the_users_at_any_depth),
		SCENE_TEST(files_as_programs_leave_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
