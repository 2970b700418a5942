#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/options/manual.h"
#include "policy/resolve/copy_mapping.h"

/* What the scripts can complete a value to. */
static const char *kind_of_value(int id)
{
	const char *value = option_specs[id].value;

	if (id == OPTION_SANDBOX)
		return "sandbox";
	return text_equal(value, "POLICY") ? "policy"
	       : text_equal(value, "PATH") ? "file"
	       : text_equal(value, "DIR")  ? "folder"
	       : text_equal(value, "USER") ? "user"
					   : "text";
}

static const char *kind_of_words(const struct cli_command *command)
{
	const char *usage = command->usage + (*command->usage == '[');

	if (command == &cli_diff || command == &cli_apply || command == &cli_discard)
		return "copy";
	return command->wraps_command        ? "command"
	       : text_after(usage, "NAME")   ? "sandbox"
	       : text_after(usage, "POLICY") ? "policy"
	       : command->most_words         ? "file"
					     : "text";
}

static bool offers(const struct cli_command *command, int id)
{
	return (command->options | TAKES(HELP)) >> id & 1;
}

static void put_helpers(void)
{
	puts("_cgfence_sandboxes() {\n"
	     "\tcgfence ps 2>/dev/null | awk 'NR > 1 { print $1 }'\n}\n"
	     "_cgfence_copies() {\n\tcommand ls ~" COPIES_DIR " 2>/dev/null\n}\n"
	     "_cgfence_policies() {\n"
	     "\tlocal program\n\tprogram=$(command -v cgfence)\n"
	     "\tfind ~/.config/cgfence/policies /etc/cgfence/policies \\\n"
	     "\t\t\"${program%/*}/../share/cgfence/policies\" -maxdepth 1 -name '*.yaml' \\\n"
	     "\t\t-printf '%f\\n' 2>/dev/null | sed 's/\\.yaml$//'\n}");
}

static void put_bash_case(const struct cli_command *command)
{
	printf("\t%s)\n\t\trest=%s choices='%s' flags='", command->name, kind_of_words(command),
	       command->choices ?: "");
	for (int id = 0; id < OPTION_COUNT; id++)
		if (offers(command, id))
			printf("--%s ", option_specs[id].name);
	fputs("'\n\t\tvalued=(", stdout);
	for (int id = 0; id < OPTION_COUNT; id++) {
		if (!offers(command, id) || !option_specs[id].value)
			continue;
		printf("[--%s]=%s ", option_specs[id].name, kind_of_value(id));
		if (option_specs[id].letter)
			printf("[-%c]=%s ", option_specs[id].letter, kind_of_value(id));
	}
	puts(") ;;");
}

/* Names are matched with grep and never given to `compgen -W`, which would expand them. */
static void put_bash(const struct cli_command *const *commands, size_t count)
{
	puts("# shellcheck shell=bash");
	put_helpers();
	fputs("_cgfence() {\n"
	      "\tlocal word=${COMP_WORDS[COMP_CWORD]} rest=text choices='' flags='' kind='' "
	      "given=0 i\n"
	      "\tlocal -A valued=()\n"
	      "\tif ((COMP_CWORD == 1)); then\n\t\tmapfile -t COMPREPLY < <(compgen -W '",
	      stdout);
	for (size_t i = 0; i < count; i++)
		printf("%s ", commands[i]->name);
	puts("--help --version' -- \"$word\")\n\t\treturn\n\tfi\n\tcase ${COMP_WORDS[1]} in");
	for (size_t i = 0; i < count; i++)
		put_bash_case(commands[i]);
	puts("\tesac\n"
	     "\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
	     "\t\tif [[ $kind ]]; then kind=''\n"
	     "\t\telif [[ ${COMP_WORDS[i]} == -- ]]; then flags=''\n"
	     "\t\telif [[ ${COMP_WORDS[i]} == -?* ]]; then kind=${valued[${COMP_WORDS[i]}]-}\n"
	     "\t\telif [[ $rest == command ]]; then rest=file flags=''; break\n"
	     "\t\telse given=1; fi\n"
	     "\tdone\n"
	     "\tif [[ ! $kind && $word == -* ]]; then kind=flag\n"
	     "\telif [[ ! $kind && $choices && $given == 0 ]]; then kind=choice; fi\n"
	     "\tcase ${kind:-$rest} in file | folder | policy) compopt -o filenames 2>/dev/null ;; "
	     "esac\n"
	     "\tmapfile -t COMPREPLY < <(case ${kind:-$rest} in\n"
	     "\t\tflag) compgen -W \"$flags\" -- \"$word\" ;;\n"
	     "\t\tchoice) compgen -W \"$choices\" -- \"$word\" ;;\n"
	     "\t\tsandbox) _cgfence_sandboxes | grep -- \"^$word\" ;;\n"
	     "\t\tcopy) _cgfence_copies | grep -- \"^$word\"; ((given == 0)) || compgen -f -- "
	     "\"$word\" ;;\n"
	     "\t\tpolicy) _cgfence_policies | grep -- \"^$word\"; compgen -f -- \"$word\" ;;\n"
	     "\t\tfile) compgen -f -- \"$word\" ;;\n"
	     "\t\tfolder) compgen -d -- \"$word\" ;;\n"
	     "\t\tuser) compgen -u -- \"$word\" ;;\n"
	     "\t\tcommand) compgen -c -- \"$word\" ;;\n"
	     "\t\tesac 2>/dev/null)\n"
	     "}\ncomplete -F _cgfence cgfence");
}

/* Inside single quotes, and inside one field of a specification. */
static void put_zsh_text(const char *text)
{
	for (; *text; text++) {
		if (strchr("[]:\\", *text))
			putchar('\\');
		if (*text == '\'')
			fputs("'\\'", stdout);
		putchar(*text);
	}
}

static void put_zsh_option(int id, const char *flag)
{
	const struct option_spec *spec = &option_specs[id];

	printf(" \\\n\t\t'%s%s[", spec->repeats ? "*" : "", flag);
	put_zsh_text(spec->help);
	if (spec->value)
		printf("]:%s:_cgfence_value %s'", spec->value, kind_of_value(id));
	else
		fputs("]'", stdout);
}

static void put_zsh_case(const struct cli_command *command)
{
	printf("\t%s) _arguments -S", command->name);
	for (int id = 0; id < OPTION_COUNT; id++) {
		AUTO_FREE char *flag = xasprintf("--%s", option_specs[id].name);

		if (offers(command, id))
			put_zsh_option(id, flag);
		if (offers(command, id) && option_specs[id].letter)
			put_zsh_option(id, (char[]){ '-', option_specs[id].letter, '\0' });
	}
	if (command->choices)
		printf(" '1:choice:(%s)'", command->choices);
	if (command->wraps_command)
		puts(" '(-)1:command:_command_names -e' '*::argument:_normal' ;;");
	else
		printf(" '*:argument:_cgfence_value %s' ;;\n", kind_of_words(command));
}

static void put_zsh(const struct cli_command *const *commands, size_t count)
{
	puts("#compdef cgfence");
	put_helpers();
	puts("_cgfence_value() {\n\tcase ${@[-1]} in\n"
	     "\tsandbox) compadd -- ${(f)\"$(_cgfence_sandboxes)\"} ;;\n"
	     "\tcopy) compadd -- ${(f)\"$(_cgfence_copies)\"}; ((CURRENT == 2)) || _files ;;\n"
	     "\tpolicy) compadd -- ${(f)\"$(_cgfence_policies)\"}; _files -g '*.y(a|)ml' ;;\n"
	     "\tfile) _files ;;\n\tfolder) _files -/ ;;\n\tuser) _users ;;\n\tesac\n}\n"
	     "if ((CURRENT == 2)); then\n\tlocal -a known=(");
	for (size_t i = 0; i < count; i++) {
		printf("\t\t'%s:", commands[i]->name);
		put_zsh_text(commands[i]->summary);
		puts("'");
	}
	puts("\t)\n\t_describe command known\nelse\n\tshift words\n\t((CURRENT--))\n"
	     "\tcase $words[1] in");
	for (size_t i = 0; i < count; i++)
		put_zsh_case(commands[i]);
	puts("\tesac\nfi");
}

bool completion_print(const char *shell, const struct cli_command *const *commands, size_t count)
{
	if (text_equal(shell, "bash"))
		put_bash(commands, count);
	else if (text_equal(shell, "zsh"))
		put_zsh(commands, count);
	else
		return false;
	return true;
}
