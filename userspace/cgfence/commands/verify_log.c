#include <dlfcn.h>
#include <errno.h>

#include "base/paths.h"
#include "base/text.h"
#include "cgfence/client/ask.h"
#include "cgfence/commands/command.h"
#include "cgfence/view/output.h"
#include "eventlog/verify.h"

/* Linking it would slow the start of every other command. */
#define CRYPTO_LIBRARY "libcrypto.so.3"

struct anchors {
	struct log_anchor *items;
	size_t count, capacity;
};

static void anchors_done(struct anchors *anchors)
{
	free(anchors->items);
}

/* The daemon remembers its newest line, which shows if the end of the log has been cut off. */
static void ask_daemon(struct anchors *anchors)
{
	struct log_anchor anchor = { .witness = "cgfenced" };
	json_auto_t *status = NULL;
	struct error ignored;

	if (ask_status(&status, &ignored) == 0 &&
	    chain_link_parse(json_get_text(status, "log_anchor") ?: "", &anchor.link))
		ARRAY_PUSH(anchors, anchor);
}

static void print_as_json(const struct log_verdict *verdict, size_t anchors)
{
	json_t *findings = json_array();

	FOR_EACH(finding, &verdict->findings)
		json_array_append_new(findings, json_pack("{s:s,s:s?,s:I,s:I,s:I,s:s}", "kind",
							  finding->kind, "file", finding->file,
							  "line", (json_int_t)finding->line, "seq",
							  finding->seq, "count", finding->count,
							  "message", finding->message));
	json_auto_t *line =
		json_pack("{s:b,s:I,s:I,s:I,s:I,s:s,s:I,s:I,s:I,s:o}", "intact", !verdict->faults,
			  "events", verdict->events, "files", verdict->files, "first_seq",
			  verdict->first_seq, "last_seq", verdict->newest.seq, "last_hash",
			  verdict->newest.hash, "anchors", (json_int_t)anchors, "faults",
			  verdict->faults, "torn_lines", verdict->torn_lines, "findings", findings);
	print_json(line);
}

static void print_in_words(const struct log_verdict *verdict, bool is_anchored)
{
	FOR_EACH(finding, &verdict->findings)
		if (finding->file)
			print_line("%s:%zu: %s", finding->file, finding->line, finding->message);
		else
			print_line("%s", finding->message);
	if (verdict->faults) {
		print_styled(STYLE_BAD, "Broken:");
		print_line(" %lld fault%s in %lld events.", verdict->faults,
			   verdict->faults == 1 ? "" : "s", verdict->events);
		return;
	}
	print_styled(STYLE_GOOD, "Intact:");
	print_line(" %lld events, from %lld to %lld:%s.", verdict->events, verdict->first_seq,
		   verdict->newest.seq, verdict->newest.hash);
	if (!is_anchored)
		print_line("Root could have rewritten the whole chain. To rule that out, give "
			   "--anchor an event from your collector.");
}

static int verify_log(const struct arguments *arguments)
{
	AUTO(anchors_done) struct anchors anchors = { 0 };
	AUTO_LOG_VERDICT struct log_verdict verdict = { 0 };
	struct error error;

	FOR_EACH(text, &arguments->values[OPTION_ANCHOR]) {
		struct log_anchor *anchor = ARRAY_ADD(&anchors);

		anchor->witness = "the anchor";
		if (!chain_link_parse(*text, &anchor->link))
			return complain(
				EXIT_NO_ANSWER,
				"--anchor takes an event's `seq`, a colon and the %d digits "
				"of its `hash`, not `%s`.",
				CHAIN_HASH_DIGITS, *text);
	}
	void *library = dlopen(CRYPTO_LIBRARY, RTLD_LAZY);
	sha256_function *sha256 = library ? (sha256_function *)dlsym(library, "SHA256") : NULL;
	if (!sha256)
		return complain(EXIT_NO_ANSWER, "%s. Install OpenSSL 3.", dlerror());
	if (!arguments->word_count)
		ask_daemon(&anchors);
	if (log_verify(arguments->words[0] ?: LOG_DIR, anchors.items, anchors.count, sha256,
		       &verdict, &error) < 0)
		return complain(EXIT_NO_ANSWER, "%s.", error.text);
	if (option_given(arguments, OPTION_JSON))
		print_as_json(&verdict, anchors.count);
	else
		print_in_words(&verdict, option_given(arguments, OPTION_ANCHOR));
	return verdict.faults ? EXIT_NO : EXIT_YES;
}

const struct cli_command cli_verify_log = {
	.name = "verify-log",
	.usage = "[DIR]",
	.summary = "find edited, dropped or reordered lines in the log",
	.details =
		"Follows the hash chain through " LOG_DIR ", or through a copy of that\n"
		"folder. Exits 1 if it is broken. The chain has no key, so root can write a new\n"
		"one: --anchor, with the `seq` and `hash` of an event that your collector holds,\n"
		"proves everything up to that event.\n",
	.examples = "  sudo cgfence verify-log\n"
		    "  sudo cgfence verify-log --anchor 41:5d1c0b7e9a3f4c62b8e07d5a1f93c648\n",
	.options = TAKES(ANCHOR) | TAKES(JSON),
	.most_words = 1,
	.act = verify_log,
};
