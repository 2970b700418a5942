/* What programs do with their arguments: run them, only read them, or who knows. */
#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/survey/paths.h"
#include "policy/survey/shell.h"

#define NO_WORDS ((struct u32_array){ (char *[]){ NULL }, 0 })
#define MOST_WRAPPERS 8

enum language {
	SHELL,
	PYTHON,
	JAVASCRIPT,
	OTHER
};

/* Options are single letters; of the long ones, only those in long_loads are known. */
struct interpreter {
	const char *names;
	enum language language;
	const char *inline_code; /* options that are followed by the program's text */
	const char *loads;       /* by a file that is run */
	const char *valued;      /* by something else */
	enum certainty operand;  /* that its first operand is a script */
};

static const struct interpreter interpreters[] = {
	{ " sh bash dash ash zsh ksh mksh fish ", SHELL, "c", "", "oO", CERTAIN },
	{ " . source source_env source_env_if_exists ", SHELL, "", "", "", CERTAIN },
	{ " python pypy ", PYTHON, "c", "", "WX", CERTAIN },
	{ " node nodejs tsx ts-node zx ", JAVASCRIPT, "ep", "r", "C", CERTAIN },
	{ " perl ", OTHER, "eE", "", "IMm", CERTAIN },
	{ " ruby ", OTHER, "e", "r", "IC", CERTAIN },
	{ " php ", OTHER, "r", "f", "dc", CERTAIN },
	{ " lua luajit Rscript julia tclsh expect guile elixir nu ", OTHER, "e", "", "", CERTAIN },
	{ " awk gawk mawk nawk ", OTHER, "", "fE", "vF", MENTIONED },
	{ " sed jq make gmake ", OTHER, "", "f", "e", MENTIONED },
	{ " ssh ", OTHER, "", "F", "", MENTIONED },
	{ " vim nvim vi ", OTHER, "", "Su", "", MENTIONED },
	{ " emacs ", OTHER, "", "l", "", MENTIONED },
	{ " deno bun go java pwsh swift dart ", OTHER, "", "", "", LIKELY },
};

static const char long_loads[] = " --require --import --loader --experimental-loader --file "
				 "--from-file --makefile --rcfile --init-file --load --script ";

/* They start the command that follows their options. */
static const char wrappers[] = " env exec command nice nohup timeout xargs sudo doas stdbuf setsid "
			       "ionice chronic busybox npx bunx uvx cross-env ";
/* They do so after `run` or `exec`. */
static const char launchers[] = " uv poetry pipenv pdm hatch pipx conda pixi bundle pnpm yarn npm "
				"mise asdf ";

/* They never run an argument, even if that is a script. */
static const char readers[] =
	" [ [[ test echo printf cat head tail grep egrep rg ls stat wc cmp diff cp mv rm ln mkdir "
	"touch chmod tee sort cut tr dirname basename readlink realpath which type read unset "
	"watch_file dotenv dotenv_if_exists shellcheck shfmt black ruff flake8 mypy pylint isort "
	"eslint prettier rubocop clang-format gofmt ";
static const char git_readers[] = " add diff show log ls-files checkout restore rm grep status "
				  "update-index blame commit ";

/* The files that these commands take their instructions from. */
static const struct {
	const char *names, *argument;
	enum use use;
	const char *files[3];
} implied[] = {
	{ " make gmake ", NULL, USE_INPUT, { "Makefile", "makefile", "GNUmakefile" } },
	{ " npm pnpm yarn bun lint-staged ", NULL, USE_INPUT, { "package.json" } },
	{ " just ", NULL, USE_INPUT, { "justfile", "Justfile", ".justfile" } },
	{ " task ", NULL, USE_INPUT, { "Taskfile.yml", "Taskfile.yaml" } },
	{ " cargo ", NULL, USE_INPUT, { "build.rs" } },
	{ " pytest ", NULL, USE_INPUT, { "conftest.py" } },
	{ " tox nox ", NULL, USE_INPUT, { "tox.ini", "noxfile.py" } },
	{ " rake ", NULL, USE_INPUT, { "Rakefile" } },
	{ " use ", "flake", USE_CODE, { "flake.nix", "flake.lock" } },
	{ " use_flake ", NULL, USE_CODE, { "flake.nix", "flake.lock" } },
	{ " use ", "nix", USE_CODE, { "shell.nix", "default.nix" } },
	{ " use_nix lorri ", NULL, USE_CODE, { "shell.nix", "default.nix" } },
	{ " use ", "devenv", USE_CODE, { "devenv.nix", "devenv.yaml", "devenv.local.nix" } },
	{ " use ", "guix", USE_CODE, { "guix.scm", "manifest.scm" } },
	{ " devbox ", NULL, USE_CODE, { "devbox.json" } },
};

static bool is_listed(const char *name, const char *list)
{
	const size_t length = strlen(name);

	if (!length || strchr(name, ' '))
		return false;
	for (const char *at = list; (at = strstr(at + 1, name));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

bool name_is_script(const char *path)
{
	const char *ending = strrchr(basename(path), '.');

	return ending &&
	       is_listed(ending + 1, " sh bash zsh ksh fish py js mjs cjs ts mts cts rb pl "
				     "php lua awk sed ps1 tcl nu jar java go exs R ");
}

/* python3.12 is python. */
static const struct interpreter *interpreter_of(const char *program)
{
	AUTO_FREE char *name = xstrdup(basename(program));

	for (size_t end = strlen(name); end > 1 && strchr("0123456789.", name[end - 1]); end--)
		name[end - 1] = '\0';
	for (size_t i = 0; i < COUNT_OF(interpreters); i++)
		if (is_listed(name, interpreters[i].names))
			return &interpreters[i];
	return NULL;
}

bool name_is_shell(const char *program)
{
	const struct interpreter *interpreter = interpreter_of(program);

	return interpreter && interpreter->language == SHELL;
}

/* An argument may be a script, hold one after =, or be a whole command line. */
static void mention(struct shell *shell, const char *word)
{
	const char *equals = strchr(word, '=');
	const char *value = equals && equals < strchrnul(word, ' ') ? equals + 1 : word;

	if (*value == '-')
		return;
	shell_report(shell, value, USE_CODE, MENTIONED);
	if (strchr(value, ' '))
		shell_run(shell, value, MENTIONED, NO_WORDS);
}

static void report_with(struct shell *shell, const char *stem, const char *ending,
			enum certainty certainty)
{
	AUTO_FREE char *path = xasprintf("%s%s", stem, ending);

	shell_report(shell, path, USE_CODE, certainty);
}

/* The current folder comes first in Python's path, so a file there would replace any module. */
static void report_module(struct shell *shell, const char *module)
{
	AUTO_FREE char *path = xstrndup(module, 200);

	for (char *dot = path; dot;) {
		dot = strchr(dot, '.');
		if (dot)
			*dot = '\0';
		report_with(shell, path, ".py", CERTAIN);
		report_with(shell, path, "/__init__.py", CERTAIN);
		if (dot)
			*dot = '/';
	}
	report_with(shell, path, "/__main__.py", CERTAIN);
}

static void report_script(struct shell *shell, enum language language, const char *path,
			  enum certainty certainty)
{
	shell_report(shell, path, language == SHELL ? USE_SHELL : USE_CODE, certainty);
	if (name_is_script(path) || certainty != CERTAIN)
		return;
	if (language == PYTHON)
		report_with(shell, path, "/__main__.py", CERTAIN);
	if (language == JAVASCRIPT) {
		report_with(shell, path, ".js", CERTAIN);
		report_with(shell, path, "/index.js", CERTAIN);
	}
}

static void report_inline(struct shell *shell, const char *code)
{
	AUTO_FREE char *pieces = xstrdup(code);

	for (char *rest = pieces, *piece; (piece = strsep(&rest, "'\""));)
		if (!strpbrk(piece, " (;"))
			shell_report(shell, piece, USE_CODE, LIKELY);
}

/* Takes the option at the front of `words`, and its value. Returns false once no script follows. */
static bool take_option(struct shell *shell, const struct interpreter *interpreter,
			struct u32_array *words)
{
	const char *option = words->items[0];

	*words = words_after(*words, 1);
	for (const char *letter = option + 1; *letter; letter++) {
		const bool is_inline = strchr(interpreter->inline_code, *letter);
		const bool is_module = interpreter->language == PYTHON && *letter == 'm';
		const bool loads = strchr(interpreter->loads, *letter);

		if (!is_inline && !is_module && !loads && !strchr(interpreter->valued, *letter))
			continue;
		const bool is_joined = letter[1] && interpreter->language != SHELL &&
				       !(is_inline && interpreter->language == JAVASCRIPT);
		while (is_inline && !is_joined && words->count && words->items[0][0] == '-')
			*words = words_after(*words, 1);
		if (!is_joined && !words->count)
			return false;
		const char *value = is_joined ? letter + 1 : words->items[0];
		*words = words_after(*words, !is_joined);
		if (is_inline && interpreter->language == SHELL)
			shell_run(shell, value, CERTAIN, *words);
		else if (is_inline)
			report_inline(shell, value);
		else if (is_module)
			report_module(shell, value);
		else if (loads)
			shell_report(shell, value, USE_CODE,
				     interpreter->operand == CERTAIN ? LIKELY : CERTAIN);
		return !is_inline && !is_module;
	}
	return true;
}

static void take_long_option(struct shell *shell, struct u32_array *words)
{
	const char *equals = strchrnul(words->items[0], '=');
	AUTO_FREE char *name = xstrndup(words->items[0], (size_t)(equals - words->items[0]));

	*words = words_after(*words, 1);
	if (!is_listed(name, long_loads) || (!*equals && !words->count))
		return;
	const char *value = *equals ? equals + 1 : words->items[0];
	*words = words_after(*words, !*equals);
	/* The others also take the name of a package. */
	shell_report(shell, value, USE_CODE, strstr(name, "file") ? CERTAIN : LIKELY);
}

static void interpret(struct shell *shell, const struct interpreter *interpreter,
		      struct u32_array words, const char *input)
{
	bool may_be_a_value = false;

	while (words.count) {
		const char *word = words.items[0];

		if (text_after(word, "--")) {
			may_be_a_value = word[2] && !strchr(word, '=');
			take_long_option(shell, &words);
		} else if (*word == '-' || (*word == '+' && interpreter->language == SHELL)) {
			may_be_a_value = false;
			if (!take_option(shell, interpreter, &words))
				return;
		} else if (interpreter->operand != CERTAIN) {
			if (interpreter->operand == LIKELY && name_is_script(word)) {
				report_script(shell, OTHER, word, CERTAIN);
				return;
			}
			words = words_after(words, 1);
		} else if (may_be_a_value && words.count > 1 && !name_is_script(word) &&
			   name_is_script(words.items[1])) {
			words = words_after(words, 1);
		} else {
			report_script(shell, interpreter->language, word, CERTAIN);
			return;
		}
	}
	if (input && interpreter->operand == CERTAIN)
		report_script(shell, interpreter->language, input, CERTAIN);
}

static void report_implied(struct shell *shell, const char *name, struct u32_array arguments)
{
	for (size_t i = 0; i < COUNT_OF(implied); i++) {
		if (!is_listed(name, implied[i].names))
			continue;
		const char *argument = implied[i].argument;
		if (argument && !(arguments.count && text_equal(arguments.items[0], argument)))
			continue;
		for (size_t j = 0; j < COUNT_OF(implied[i].files) && implied[i].files[j]; j++)
			shell_report(shell, implied[i].files[j], implied[i].use, CERTAIN);
	}
}

/* `use flake ./nix#shell` and `use nix other.nix`. */
static void report_nix(struct shell *shell, struct u32_array arguments)
{
	if (arguments.count < 2)
		return;
	const char *word = arguments.items[1];
	AUTO_FREE char *path = xstrndup(word, strcspn(word, "#"));
	if (text_equal(arguments.items[0], "flake") && strchr("./", *path) && *path)
		report_with(shell, path, "/flake.nix", CERTAIN);
	if (text_equal(strrchr(path, '.'), ".nix"))
		shell_report(shell, path, USE_CODE, CERTAIN);
}

/* The command that a wrapper starts; no words if there is none. */
static struct u32_array unwrap(struct shell *shell, const char *name, struct u32_array words)
{
	if (is_listed(name, launchers) && words.count > 1 &&
	    is_listed(words.items[0], " run exec "))
		words = words_after(words, 1);
	else if (!is_listed(name, wrappers))
		return NO_WORDS;
	for (; words.count; words = words_after(words, 1)) {
		const char *word = words.items[0];

		if (text_equal(name, "command") && is_listed(word, " -v -V "))
			return NO_WORDS;
		if (words.count > 1 && is_listed(word, " -C --chdir --directory "))
			shell_change_folder(shell, words.items[1]);
		if (words.count > 1 && text_equal(word, "-S"))
			shell_run(shell, words.items[1], CERTAIN, NO_WORDS);
		if (is_listed(word, " -C --chdir --directory --project --with -u -I -S "))
			words = words_after(words, 1);
		else if (*word != '-' && !isdigit((unsigned char)*word) &&
			 !shell_is_assignment(word))
			break;
	}
	return words;
}

static void evaluate(struct shell *shell, struct u32_array arguments, const char *input)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < arguments.count; i++)
		buffer_printf(&text, "%s ", arguments.items[i]);
	shell_run(shell, buffer_text(&text), CERTAIN, NO_WORDS);
	if (input)
		shell_report(shell, input, USE_SHELL, CERTAIN);
}

static bool only_reads(const char *name, struct u32_array arguments)
{
	if (text_equal(name, "git") || text_equal(name, "git-alias"))
		return arguments.count && is_listed(arguments.items[0], git_readers);
	return is_listed(name, readers);
}

/* A program that is not known here may be a wrapper too. */
static void judge_unknown(struct shell *shell, struct u32_array arguments)
{
	for (; arguments.count; arguments = words_after(arguments, 1)) {
		const char *word = arguments.items[0];
		const struct interpreter *interpreter = interpreter_of(word);

		mention(shell, word);
		if (!interpreter || text_equal(word, ".") || text_equal(word, "source"))
			continue;
		const enum certainty outer = shell->certainty;
		shell->certainty = outer < LIKELY ? outer : LIKELY;
		interpret(shell, interpreter, words_after(arguments, 1), NULL);
		shell->certainty = outer;
		return;
	}
}

/* Returns the command that this one starts in turn. */
static struct u32_array judge(struct shell *shell, struct u32_array words, const char *input,
			      bool is_launched)
{
	const char *program = words.items[0];
	const char *name = basename(program);
	const struct u32_array arguments = words_after(words, 1);
	const struct interpreter *interpreter = interpreter_of(program);

	if (!text_equal(program, "."))
		shell_report(shell, program,
			     is_launched && name_is_script(program) ? USE_CODE : USE_PROGRAM,
			     CERTAIN);
	report_implied(shell, name, arguments);
	if (only_reads(name, arguments))
		return NO_WORDS;
	const struct u32_array inner = unwrap(shell, name, arguments);
	if (inner.count || text_equal(name, "command"))
		return inner;
	if (text_equal(name, "eval")) {
		evaluate(shell, arguments, input);
	} else if (text_equal(name, "use")) {
		report_nix(shell, arguments);
	} else if (text_equal(name, "run-parts") && arguments.count) {
		shell_report(shell, arguments.items[arguments.count - 1], USE_FOLDER, CERTAIN);
	} else if (interpreter) {
		interpret(shell, interpreter, arguments, input);
		for (size_t i = 0; i < arguments.count && !is_listed(name, " sed awk jq "); i++)
			mention(shell, arguments.items[i]);
	} else {
		/* As in "$PYTHON" tools/check.py. */
		if (strstr(program, SHELL_UNKNOWN) && arguments.count)
			shell_report(shell, arguments.items[0], USE_CODE, LIKELY);
		judge_unknown(shell, arguments);
	}
	return NO_WORDS;
}

void programs_judge(struct shell *shell, struct u32_array words, const char *input)
{
	AUTO_FREE char *folder = xstrdup(shell->folder);

	for (int wrapped = 0; words.count && wrapped < MOST_WRAPPERS; wrapped++)
		words = judge(shell, words, input, wrapped > 0);
	SWAP(shell->folder, folder);
}
