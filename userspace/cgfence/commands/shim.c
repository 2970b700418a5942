#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/commands/command.h"
#include "cgfence/copy/tree.h"
#include "cgfence/options/policy_spec.h"
#include "cgfence/shim/shim.h"
#include "cgfence/shim/start_up.h"
#include "cgfence/view/output.h"
#include "policy/resolve/agent.h"

/* The options of `run` that mean the same in every project. */
#define PASSED_ON                                                                                  \
	(TAKES(POLICY) | TAKES(PRIVATE_HOME) | TAKES(READ) | TAKES(WRITE) | TAKES(HOST) |          \
	 TAKES(ENV) | TAKES(QUIET))

struct place {
	char *home, *folder;
};

static void place_done(struct place *place)
{
	free(place->home);
	free(place->folder);
}

static void find_shims(const struct place *place, struct strlist *ret)
{
	struct dirent **entries = NULL;
	const int count = scandir(place->folder, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = path_join(place->folder, entries[i]->d_name);

		if (shim_is_at(path))
			strlist_add(ret, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

static bool is_first_on_path(const char *name)
{
	AUTO_FREE char *first = program_on_path(name, getenv("PATH"));

	return first && shim_is_at(first);
}

static int list(const struct place *place, bool as_json)
{
	AUTO_STRLIST struct strlist names = { 0 };
	int status = EXIT_YES;

	find_shims(place, &names);
	FOR_EACH(name, &names) {
		AUTO_FREE char *path = path_join(place->folder, *name);
		AUTO_FREE char *program = shim_real_program(*name);
		const bool is_active = is_first_on_path(*name);
		json_auto_t *line = json_pack("{sosososb}", "agent", json_from_bytes(*name), "shim",
					      json_from_bytes(path), "program",
					      json_from_bytes(program), "active", is_active);

		if (as_json)
			print_json(line);
		else
			print_line("%s: %s, for %s%s", *name, path, program ?: "no program on PATH",
				   is_active ? "" : "; not in use, as it is not first on PATH");
		if (!is_active)
			status = EXIT_NO;
	}
	if (!names.count && !as_json)
		remark("there is no shim. Make one with `cgfence shim claude`.");
	return status;
}

/* Paths are made absolute, and the policies are tried now rather than when an editor starts. */
static int collect_flags(const struct arguments *arguments, struct strlist *ret,
			 struct error *error)
{
	AUTO(policy_spec_done) struct policy_spec spec = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_STRLIST struct strlist notes = { 0 };
	int result = spec_for_trial(arguments, &spec, error);
	const struct strlist *const values[OPTION_COUNT] = {
		[OPTION_POLICY] = &spec.policies, [OPTION_READ] = &spec.read,
		[OPTION_WRITE] = &spec.write,     [OPTION_HOST] = &spec.hosts,
		[OPTION_ENV] = &spec.env_keep,
	};

	if (result == 0 && (arguments->given & PASSED_ON))
		result = spec_resolve(&spec, &policy, &notes, error);
	for (enum option_id id = 0; result == 0 && id < OPTION_COUNT; id++)
		if (values[id])
			FOR_EACH(value, values[id])
				strlist_adopt(ret,
					      xasprintf("--%s=%s", option_specs[id].name, *value));
		else if ((arguments->given & PASSED_ON) >> id & 1)
			strlist_adopt(ret, xasprintf("--%s", option_specs[id].name));
	return result;
}

static int check_name(const char *name, bool must_exist, struct error *error)
{
	if (!*name || strchr(name, '/') || *name == '.')
		return fail(error, -EINVAL, "`%s` is no command's name. Give one such as `claude`.",
			    name);
	if (!must_exist)
		return 0;
	if (text_equal(name, "cgfence") || text_equal(name, "git"))
		return fail(error, -EINVAL, "`%s` cannot have a shim, since cgfence runs it.",
			    name);
	AUTO_FREE char *program = shim_real_program(name);
	return program ? 0
		       : fail(error, -ENOENT, "%s is not on your PATH. Install it first.", name);
}

static int add(const struct place *place, const char *name, const struct arguments *arguments,
	       const struct strlist *given, struct error *error)
{
	AUTO_FREE char *path = path_join(place->folder, name);
	AUTO_FREE char *program = shim_real_program(name);
	AUTO_STRLIST struct strlist flags = { 0 };
	AUTO_BUFFER struct buffer shown = { 0 };

	strlist_add_all(&flags, given);
	/* With no preset, an agent could keep neither its login nor its settings. */
	if (!agent_of(program) && !(arguments->given & (TAKES(POLICY) | TAKES(PRIVATE_HOME))))
		strlist_add(&flags, "--private-home");
	const int result = shim_write(path, program ?: "", &flags, error);
	if (result < 0)
		return result;
	FOR_EACH(flag, &flags)
		buffer_printf(&shown, "%s ", *flag);
	print_line("%s starts `cgfence run %s-- %s`.", path, buffer_text(&shown), name);
	return 0;
}

static int take_away(const struct place *place, const char *name, struct error *error)
{
	AUTO_FREE char *path = path_join(place->folder, name);

	if (!shim_is_at(path))
		return fail(error, -ENOENT, "%s has no shim. `cgfence shim` lists them.", name);
	if (unlink(path) < 0)
		return fail_errno(error, "cannot remove %s", path);
	print_line("Removed %s. In a shell that is open, run `hash -r`.", path);
	return 0;
}

static bool set_start_up(const struct place *place, bool is_wanted)
{
	AUTO_STRLIST struct strlist changed = { 0 };
	AUTO_STRLIST struct strlist problems = { 0 };

	start_up_set(place->home, is_wanted, &changed, &problems);
	AUTO_FREE char *names = strlist_join(&changed, ", ");
	if (changed.count)
		print_line(is_wanted ? "Put the shims first on PATH in %s."
				     : "Took the shims off PATH in %s.",
			   names);
	FOR_EACH(problem, &problems)
		remark("%s", *problem);
	return !problems.count;
}

static int remove_all(const struct place *place, const struct arguments *arguments)
{
	AUTO_STRLIST struct strlist left = { 0 };
	int status = EXIT_YES;
	struct error error;

	for (char *const *name = arguments->words; *name; name++)
		if (take_away(place, *name, &error) < 0)
			status = complain(EXIT_NO, "%s", error.text);
	find_shims(place, &left);
	return left.count || set_start_up(place, false) ? status : EXIT_NO_ANSWER;
}

static int add_all(const struct place *place, const struct arguments *arguments)
{
	AUTO_STRLIST struct strlist flags = { 0 };
	bool all_first = true;
	struct error error;

	if (collect_flags(arguments, &flags, &error) < 0)
		return complain(EXIT_NO, "%s", error.text);
	for (char *const *name = arguments->words; *name; name++) {
		if (add(place, *name, arguments, &flags, &error) < 0)
			return complain(EXIT_NO_ANSWER, "%s", error.text);
		all_first &= is_first_on_path(*name);
	}
	const bool is_set = set_start_up(place, true);
	if (all_first)
		print_line("In a shell that is open, run `hash -r`.");
	else
		print_line("This shell still starts it unconfined. Open a new one, or run: %s",
			   start_up_line());
	return is_set ? EXIT_YES : EXIT_NO_ANSWER;
}

static int shim(const struct arguments *arguments)
{
	const bool removes = option_given(arguments, OPTION_REMOVE);
	AUTO(place_done) struct place place = { .home = own_home() };
	struct error error;

	place.folder = xasprintf("%s" SHIMS_DIR, place.home);
	if (!arguments->word_count && (arguments->given & ~TAKES(JSON)))
		return complain(EXIT_NO_ANSWER, "shim: name an agent, such as `claude`.");
	if (!arguments->word_count)
		return list(&place, option_given(arguments, OPTION_JSON));
	if (option_given(arguments, OPTION_JSON) || (removes && (arguments->given & PASSED_ON)))
		return complain(EXIT_NO_ANSWER, "shim: %s.",
				removes ? "--remove takes no other option"
					: "--json is for the list, and takes no agent");
	for (char *const *name = arguments->words; *name; name++)
		if (check_name(*name, !removes, &error) < 0)
			return complain(EXIT_NO, "%s", error.text);
	return removes ? remove_all(&place, arguments) : add_all(&place, arguments);
}

const struct cli_command cli_shim = {
	.name = "shim",
	.usage = "[AGENT]...",
	.summary = "make plain `claude`, or another agent, start confined",
	.details = "Writes a script named AGENT to ~" SHIMS_DIR ", which starts it under\n"
		   "`cgfence run` with the options given here, and puts that folder first on PATH\n"
		   "in your shells' start-up files. Give an editor the script's path. An agent\n"
		   "without a preset gets --private-home, unless you name a policy.\n"
		   "With no AGENT it lists the shims, and exits 1 if one is not first on PATH.\n",
	.examples = "  cgfence shim claude codex\n"
		    "  cgfence shim --host api.anthropic.com --env ANTHROPIC_API_KEY opencode\n"
		    "  cgfence shim --remove claude\n",
	.options = PASSED_ON | TAKES(REMOVE) | TAKES(JSON),
	.most_words = ANY_NUMBER,
	.act = shim,
	.choices = "claude codex gemini",
};
