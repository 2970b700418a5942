#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/sentence.h"
#include "base/text.h"
#include "bundle/bundle.h"
#include "ceiling/resolve.h"
#include "ceiling/source.h"
#include "cgfence/commands/command.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/view/output.h"
#include "explain/evaluator.h"
#include "policy/env_files.h"
#include "policy/typos.h"
#include "policy/warnings.h"

static int validate_ceiling(const char *path, struct strlist *warnings, struct error *error)
{
	json_auto_t *source = NULL;

	return ceiling_source_read(path, &source, error) ?: ceiling_check(source, warnings, error);
}

static int validate_bundle(const char *path, struct strlist *warnings, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *bundle = NULL;
	const int result = file_read(AT_FDCWD, path, LIMIT_BUNDLE_BYTES, &text);

	if (result == -EFBIG)
		return fail(error, result,
			    "%s:1:1: it is larger than %d bytes; merge rules into wider ones", path,
			    LIMIT_BUNDLE_BYTES);
	if (result < 0)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	if (strlen(buffer_text(&text)) != text.length)
		return fail(error, -EINVAL, "%s:1:1: it holds a NUL byte; save it as UTF-8", path);
	return bundle_parse(path, buffer_text(&text), &bundle, warnings, error);
}

/* `extra` is checked together with what the options ask for; it may be NULL. */
static int validate(const struct arguments *arguments, const char *extra, struct strlist *notes,
		    struct strlist *warnings, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_STRLIST struct strlist inherited = { 0 };

	if (option_given(arguments, OPTION_BUNDLE))
		return validate_bundle(extra, warnings, error);
	if (option_given(arguments, OPTION_CEILING) || text_equal(extra, CEILING_FILE))
		return validate_ceiling(extra, warnings, error);
	int result = spec_for_trial(arguments, &spec, error);
	if (result == 0 && extra)
		result = spec_add_policy(&spec, extra, error);
	if (result == 0)
		result = spec_resolve(&spec, &policy, notes, error);
	if (result == 0)
		result = env_files_read(&policy, environ, &inherited, notes, error);
	policy_warnings(&policy, warnings);
	policy_typos(&policy, warnings);
	return result ?: judge_policy(&policy, error);
}

static bool check_one(const struct arguments *arguments, const char *extra)
{
	AUTO_STRLIST struct strlist notes = { 0 };
	AUTO_STRLIST struct strlist warnings = { 0 };
	AUTO_FREE char *sum = strlist_join(&arguments->values[OPTION_POLICY], "+");
	const char *name = extra ?: *sum ? sum : "base";
	struct error error;
	const bool valid = validate(arguments, extra, &notes, &warnings, &error) == 0;

	if (option_given(arguments, OPTION_JSON)) {
		json_auto_t *line =
			json_pack("{s:o,s:b,s:o,s:o}", "policy", json_from_bytes(name), "valid",
				  valid, "error", json_from_bytes(valid ? NULL : error.text),
				  "notes", json_from_strlist(&notes));

		json_object_set_new(line, "warnings", json_from_strlist(&warnings));
		print_json(line);
	} else if (valid) {
		remark_notes(&notes);
		FOR_EACH(warning, &warnings)
			remark("warning: %s", *warning);
		print_styled(STYLE_PLAIN, "%s: ", name);
		print_styled(STYLE_GOOD, "valid");
		putchar('\n');
	} else {
		/* No prefix, so that an editor can jump to FILE:LINE:COLUMN. */
		AUTO_FREE char *safe = sentence_for_terminal(error.text);

		fflush(stdout);
		fprintf(stderr, "%s\n", safe);
	}
	return valid;
}

static int check(const struct arguments *arguments)
{
	const uint64_t kind = arguments->given & (TAKES(CEILING) | TAKES(BUNDLE));
	bool valid = true;

	if (kind && ((kind & (kind - 1)) || (arguments->given & TAKES_POLICY_OPTIONS)))
		return complain(
			EXIT_NO_ANSWER,
			"check: --ceiling and --bundle go with no other option but --json.");
	if (arguments->word_count == 0 && kind == TAKES(CEILING))
		return check_one(arguments, CEILING_FILE) ? EXIT_YES : EXIT_NO;
	if (arguments->word_count == 0 && !(arguments->given & TAKES_POLICY_OPTIONS))
		return complain(EXIT_NO_ANSWER,
				"check: it needs a POLICY. See `cgfence check --help`.");
	if (arguments->word_count == 0)
		valid = check_one(arguments, NULL);
	for (char *const *word = arguments->words; *word; word++)
		valid &= check_one(arguments, *word);
	return valid ? EXIT_YES : EXIT_NO;
}

const struct cli_command cli_check = {
	.name = "check",
	.usage = "POLICY...",
	.summary = "validate policies",
	.details =
		"Checks that each POLICY loads and can be enforced on this machine, as `run` "
		"would\n"
		"load it in this folder. To check several as one sum, name them with -p. Needs no\n"
		"daemon. Exits 0 if all are valid, otherwise 1.\n",
	.examples = "  cgfence check .cgfence.yaml\n"
		    "  cgfence check -p team.yaml -p mine.yaml --host 192.0.2.4:22\n"
		    "  cgfence check --bundle bundle.yaml\n",
	.options = TAKES_POLICY_OPTIONS | TAKES(CEILING) | TAKES(BUNDLE) | TAKES(JSON),
	.most_words = ANY_NUMBER,
	.works_inside = true,
	.act = check,
};
