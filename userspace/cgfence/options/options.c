#include "cgfence/options/options.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "base/buffer.h"
#include "base/spelling.h"
#include "cgfence/view/time.h"

/* getopt's value for a long option is its id plus this, which no letter reaches. */
#define FIRST_LONG 256
#define LONGEST_DURATION (365 * 86400L)

const struct option_spec option_specs[OPTION_COUNT] = {
	[OPTION_POLICY] = { "policy", "POLICY", .help = "a policy's name or file; several add up",
			    .letter = 'p', .repeats = true },
	[OPTION_NAME] = { "name", "NAME", .help = "what to call the sandbox" },
	[OPTION_WORKSPACE] = { "workspace", "DIR",
			       .help = "the project's folder (default: this one)" },
	[OPTION_USER] = { "user", "USER",
			  .help = "its owner, whose home ~ stands for (default: root)" },
	[OPTION_READ] = { "read", "PATH", .help = "also allow reading PATH", .repeats = true },
	[OPTION_WRITE] = { "write", "PATH", .help = "also allow changing PATH", .repeats = true },
	[OPTION_HOST] = { "host", "DEST", .help = "also allow reaching DEST, such as 192.0.2.4:22",
			  .repeats = true },
	[OPTION_LIST] = { "list", "DIR", .help = "also allow listing DIR, and no more",
			  .repeats = true },
	[OPTION_SOCKET] = { "socket", "PATH", .help = "also allow connecting to a unix socket",
			    .repeats = true },
	[OPTION_LISTEN] = { "listen", "PORT", .help = "also let other machines reach PORT",
			    .repeats = true },
	[OPTION_ENV] = { "env", "NAME", .help = "keep a variable that the policy would drop",
			 .repeats = true },
	[OPTION_FIRST_GRANT_READ] = { "grant-read", "PATH",
				      .help = "allow reading PATH, even if it is restricted",
				      .repeats = true },
	[OPTION_FIRST_GRANT_WRITE] = { "grant-write", "PATH",
				       .help = "allow changing PATH, even if it is restricted",
				       .repeats = true },
	[OPTION_PRIVATE_HOME] = { "private-home", NULL,
				  .help = "give it a home of its own, kept for this project" },
	[OPTION_WITHOUT] = { "without", "RULE", .help = "drop an inherited rule, by its text",
			     .repeats = true },
	[OPTION_KEEP_FD] = { "keep-fd", "N", .help = "leave descriptor N open for the command",
			     .repeats = true },
	[OPTION_AUDIT] = { "audit", NULL,
			   .help = "report what the policy refuses, but let it happen" },
	[OPTION_PURPOSE] = { "purpose", "TEXT", .help = "record what the sandbox is for" },
	[OPTION_QUIET] = { "quiet", NULL,
			   .help = "print no denials or notes; the log still has denials",
			   .letter = 'q' },
	[OPTION_TTL] = { "ttl", "TIME", .help = "end the sandbox after 90s, 10m, 8h or the like" },
	[OPTION_COPY] = { "copy", NULL,
			  .help = "work on a copy of the workspace; with --name, resume one" },
	[OPTION_STAT] = { "stat", NULL, .help = "list the files instead of printing a patch" },
	[OPTION_PLAIN] = { "plain", NULL, .help = "add nothing to an agent's command line" },
	[OPTION_GRANT_READ] = { "read", "PATH", .help = "reading PATH and all beneath it" },
	[OPTION_GRANT_WRITE] = { "write", "PATH", .help = "changing PATH and all beneath it" },
	[OPTION_GRANT_HOST] = { "host", "DEST", .help = "reaching DEST" },
	[OPTION_GRANT_LIST] = { "list", "DIR", .help = "listing DIR, and no more" },
	[OPTION_GRANT_SOCKET] = { "socket", "PATH", .help = "connecting to a unix socket" },
	[OPTION_GRANT_LISTEN] = { "listen", "PORT", .help = "being reached by other machines" },
	[OPTION_FOR] = { "for", "TIME", .help = "only for 30s, 10m, 2h or the like" },
	[OPTION_ALWAYS] = { "always", NULL,
			    .help = "also in later runs with that workspace and policy" },
	[OPTION_REASON] = { "reason", "TEXT", .help = "what it is needed for" },
	[OPTION_WAIT] = { "wait", "TIME",
			  .help = "how long to wait for the answer (default: 90s)" },
	[OPTION_SANDBOX] = { "sandbox", "NAME", .help = "the sandbox to ask about, by name or id" },
	[OPTION_SINCE] = { "since", "TIME",
			   .help = "start 30s, 10m, 2h or 7d ago, or at an RFC 3339 time" },
	[OPTION_FOLLOW] = { "follow", NULL, .help = "keep printing events as they happen",
			    .letter = 'f' },
	[OPTION_ALL] = { "all", NULL, .help = "leave nothing out", .letter = 'a' },
	[OPTION_FORGET] = { "forget", NULL, .help = "stop trusting it" },
	[OPTION_ANCHOR] = { "anchor", "SEQ:HASH", .help = "an event that has to be in the log",
			    .repeats = true },
	[OPTION_CEILING] = { "ceiling", NULL,
			     .help = "the files are ceilings (default: this machine's)" },
	[OPTION_BUNDLE] = { "bundle", NULL, .help = "the files are policy bundles" },
	[OPTION_DRY_RUN] = { "dry-run", NULL, .help = "show the changes, and make none" },
	[OPTION_UNDO] = { "undo", NULL, .help = "take back what it changed" },
	[OPTION_REMOVE] = { "remove", NULL, .help = "take the shims away" },
	[OPTION_YES] = { "yes", NULL, .help = "approve the named changes without asking" },
	[OPTION_JSON] = { "json", NULL, .help = "print JSON, one object a line" },
	[OPTION_HELP] = { "help", NULL, .help = "print this help", .letter = 'h' },
};

static void describe_to_getopt(uint64_t accepted, struct option *longs, struct buffer *letters)
{
	for (int id = 0; id < OPTION_COUNT; id++) {
		const struct option_spec *spec = &option_specs[id];

		if (!(accepted >> id & 1))
			continue;
		*longs++ =
			(struct option){ spec->name, spec->value ? required_argument : no_argument,
					 NULL, FIRST_LONG + id };
		if (spec->letter)
			buffer_printf(letters, "%c%s", spec->letter, spec->value ? ":" : "");
	}
}

static int id_of(int found)
{
	for (int id = 0; id < OPTION_COUNT; id++)
		if (found == FIRST_LONG + id || found == option_specs[id].letter)
			return id;
	return OPTION_HELP;
}

static int refuse_unknown(const char *word, uint64_t accepted, struct error *error)
{
	if (optopt >= FIRST_LONG)
		return fail(error, -EINVAL, "--%s takes no value.",
			    option_specs[id_of(optopt)].name);
	if (optopt)
		return fail(error, -EINVAL, "there is no option -%c.", optopt);

	AUTO_FREE char *name = xstrndup(word + 2, strcspn(word + 2, "="));
	struct spelling spelling = { .word = name };
	for (int id = 0; id < OPTION_COUNT; id++)
		if (accepted >> id & 1)
			spelling_offer(&spelling, option_specs[id].name);
	if (spelling.best)
		return fail(error, -EINVAL, "there is no option --%s. Did you mean --%s?", name,
			    spelling.best);
	return fail(error, -EINVAL, "there is no option --%s.", name);
}

static int accept_option(struct arguments *arguments, int id, struct error *error)
{
	const struct option_spec *spec = &option_specs[id];

	/* An empty value is most often an unset shell variable, and would mean "this folder". */
	if (spec->value && !*optarg)
		return fail(error, -EINVAL, "the %s after --%s is empty.", spec->value, spec->name);
	if (spec->value && !spec->repeats && option_given(arguments, id))
		return fail(error, -EINVAL, "--%s may be given only once.", spec->name);
	arguments->given |= UINT64_C(1) << id;
	if (spec->value)
		strlist_add(&arguments->values[id], optarg);
	return 0;
}

int arguments_parse(int argc, char **argv, uint64_t accepted, bool in_order, struct arguments *ret,
		    struct error *error)
{
	struct option longs[OPTION_COUNT + 1] = { 0 };
	AUTO_BUFFER struct buffer letters = { 0 };

	accepted |= TAKES(HELP);
	buffer_add_text(&letters, in_order ? "+:" : ":");
	describe_to_getopt(accepted, longs, &letters);
	optind = 0;
	for (int found; (found = getopt_long(argc, argv, letters.data, longs, NULL)) != -1;) {
		if (found == '?')
			return refuse_unknown(argv[optind - 1], accepted, error);
		if (found == ':')
			return fail(error, -EINVAL, "--%s needs a %s after it.",
				    option_specs[id_of(optopt)].name,
				    option_specs[id_of(optopt)].value);
		const int result = accept_option(ret, id_of(found), error);
		if (result < 0)
			return result;
	}
	ret->words = argv + optind;
	ret->word_count = (size_t)(argc - optind);
	return 0;
}

bool option_given(const struct arguments *arguments, enum option_id id)
{
	return arguments->given >> id & 1;
}

const char *option_value(const struct arguments *arguments, enum option_id id)
{
	return arguments->values[id].count ? arguments->values[id].items[0] : NULL;
}

int option_duration(const struct arguments *arguments, enum option_id id, time_t *ret_seconds,
		    struct error *error)
{
	const char *text = option_value(arguments, id);

	if (text && (duration_parse(text, ret_seconds) < 0 || *ret_seconds == 0 ||
		     *ret_seconds > LONGEST_DURATION))
		return fail(error, -EINVAL,
			    "--%s takes a time from 1s to 365d, such as 10m or 1h30m, not `%s`.",
			    option_specs[id].name, text);
	return 0;
}

bool number_from_text(const char *text, unsigned long largest, unsigned long *ret)
{
	if (!*text || text[strspn(text, "0123456789")])
		return false;
	*ret = strtoul(text, NULL, 10);
	return *ret <= largest;
}

void arguments_done(struct arguments *arguments)
{
	for (int id = 0; id < OPTION_COUNT; id++)
		strlist_done(&arguments->values[id]);
}
