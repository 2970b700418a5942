#include <openssl/sha.h>

#include "eventlog/event.h"
#include "eventlog/log.h"
#include "eventlog/verify.h"
#include "support/scene.h"

#include "support/testing.h"

#define OLDEST "events-000000000001.jsonl"
#define MIDDLE "events-000000000006.jsonl"
/* Gives line 2 of the newest file the hash that its new content has. */
#define RESEAL                                                                                     \
	"hash=$(sed -n '2s/,\"hash\":.*//p' events.jsonl | tr -d '\\n' | sha256sum | cut -c-32); " \
	"sed -i \"2s/hash\\\":.*/hash\\\":\\\"$hash\\\"}/\" events.jsonl"

static struct chain_link links[16];

/* Three files of five events each, with a restart in the second. */
static void write_log(const char *word)
{
	struct event_log log;

	scene_shell("rm -rf log");
	for (int seq = 1; seq <= 15; seq++) {
		json_auto_t *event = event_create("denial", NULL, NULL);

		if (seq == 1 || seq == 8)
			assert_int_equal(
				event_log_open(&log, scene_path("log"), 1 << 20, &scene.error), 0);
		event_say(event, "%s%12000s", word, "");
		free(event_log_append(&log, event));
		links[seq] = log.written;
		if (seq == 7 || seq == 15)
			event_log_close(&log);
	}
}

/* Each finding as "KIND SEQ+COUNT@LINE". */
static char *findings_after(const char *change, const struct chain_link *link)
{
	const struct log_anchor anchor = { link ? *link : links[0], "a test" };
	AUTO_FREE char *script = xasprintf("cd log && %s", change);
	AUTO_LOG_VERDICT struct log_verdict verdict = { 0 };
	struct buffer text = { 0 };

	scene_shell(script);
	assert_int_equal(
		log_verify(scene_path("log"), &anchor, !!link, SHA256, &verdict, &scene.error), 0);
	assert_int_equal(verdict.faults + verdict.torn_lines, verdict.findings.count);
	FOR_EACH(finding, &verdict.findings)
		buffer_printf(&text, "%s%s %lld+%lld@%zu", text.length ? ", " : "", finding->kind,
			      finding->seq, finding->count, finding->line);
	return buffer_take(&text);
}

TEST(each_change_is_found_where_it_is)
{
	static const char *const cases[][2] = {
		{ "gzip events-*", "" },
		{ "rm " OLDEST, "" },
		{ "sed -i 1s/true/fake/ " OLDEST, "edited 1+1@1" },
		{ "sed -i 3s/true/fake/ " MIDDLE " && gzip " MIDDLE, "edited 8+1@3" },
		{ "sed -i 5s/true/fake/ events.jsonl", "edited 15+1@5" },
		{ "sed -i 2s/:12,/:99,/ events.jsonl", "edited 12+1@2" },
		{ "sed -i 2s/true/fake/ events.jsonl; " RESEAL, "edited 12+1@3" },
		{ "sed -i '2{p;s/true/fake/}' events.jsonl", "edited 13+1@3" },
		{ "sed -i 1d " OLDEST, "dropped 1+1@1" },
		{ "sed -i 5d " OLDEST, "dropped 5+1@1" },
		{ "sed -i 2,4d events.jsonl", "dropped 12+3@2" },
		{ "rm " MIDDLE, "dropped 6+5@1" },
		{ "rm events-*", "dropped 1+10@1" },
		{ "sed -i '2{h;d};3G' events.jsonl", "reordered 12+1@3" },
		{ "sed -i '2{h;d};3{H;d};4G' events.jsonl", "reordered 12+1@3, reordered 13+1@4" },
		{ "sed -i 2p events.jsonl", "reordered 12+1@3" },
		{ "sed -i '2s/true.*//' events.jsonl", "torn 12+1@2, dropped 12+1@3" },
		{ "sed -i '2a{\"v\":1,\"seq\":12,\"type\":\"stop\"}' events.jsonl",
		  "unsealed 12+1@3" },
		{ "gzip " MIDDLE " && truncate -s -4 " MIDDLE ".gz", "damaged 11+1@5" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		write_log("true");
		assert_text(findings_after(cases[i][0], NULL), cases[i][1]);
	}
}

TEST(only_an_anchor_shows_a_new_chain_or_a_lost_end)
{
	write_log("true");
	const struct chain_link known = links[14], early = links[2];
	assert_text(findings_after("true", &known), "");
	assert_text(findings_after("sed -i 4,5d events.jsonl", NULL), "");
	assert_text(findings_after("true", &known), "anchor 14+1@0");
	assert_text(findings_after("rm " OLDEST, &early), "anchor 2+1@0");

	write_log("fake");
	assert_text(findings_after("true", NULL), "");
	assert_text(findings_after("true", &known), "anchor 14+1@4");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(each_change_is_found_where_it_is),
		SCENE_TEST(only_an_anchor_shows_a_new_chain_or_a_lost_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
