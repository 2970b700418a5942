#include "policy/gitconfig.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define MOST_FILE_BYTES (16 << 20)
/* Each setting has a copy of it. */
#define MOST_SUBSECTION_BYTES 512

char *git_file_read(const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    file_read(AT_FDCWD, path, MOST_FILE_BYTES, &text) < 0)
		return NULL;
	while (text.length && strchr("\r\n", text.data[text.length - 1]))
		text.data[--text.length] = '\0';
	return buffer_take(&text);
}

static char *take_name(const char **at)
{
	struct buffer name = { 0 };

	for (; isalnum((unsigned char)**at) || **at == '-'; ++*at)
		buffer_add_byte(&name, (char)tolower((unsigned char)**at));
	return buffer_take(&name);
}

/* From after a section's name to the end of its heading: ` "name"]`, or the older `.name]`. */
static char *take_subsection(const char **at)
{
	AUTO_BUFFER struct buffer name = { 0 };

	*at += strspn(*at, ". \t");
	for (bool quoted = false; **at && **at != '\n' && (quoted || **at != ']'); ++*at) {
		if (**at == '\\' && (*at)[1])
			buffer_add_byte(&name, *++*at);
		else if (**at == '"')
			quoted = !quoted;
		else
			buffer_add_byte(&name, **at);
	}
	*at += **at == ']';
	return name.length && name.length <= MOST_SUBSECTION_BYTES ? buffer_take(&name) : NULL;
}

static void take_escape(const char **at, struct buffer *value)
{
	static const char letters[] = "ntb", bytes[] = "\n\t\b";

	*at += text_after(*at + 1, "\r\n") ? 2 : 1;
	const char *letter = strchr(letters, **at);
	if (**at != '\n')
		buffer_add(value, letter ? &bytes[letter - letters] : *at, 1);
}

static char *take_value(const char **at)
{
	AUTO_BUFFER struct buffer value = { 0 };
	size_t length = 0; /* without trailing blanks */

	for (bool quoted = false; **at && **at != '\n' && (quoted || !strchr("#;", **at)); ++*at) {
		const bool blank = !quoted && isspace((unsigned char)**at);

		if (**at == '\\' && (*at)[1])
			take_escape(at, &value);
		else if (**at == '"')
			quoted = !quoted;
		else if (!blank || value.length)
			buffer_add_byte(&value, **at);
		if (!blank)
			length = value.length;
	}
	return xstrndup(buffer_text(&value), length);
}

void git_config_parse(const char *text, struct git_config *config)
{
	AUTO_FREE char *section = xstrdup("");
	AUTO_FREE char *subsection = NULL;

	for (const char *at = text_after(text, "\xef\xbb\xbf") ?: text;
	     *(at += strspn(at, " \t\r\n"));) {
		if (*at == '[') {
			at++;
			free(section);
			free(subsection);
			section = take_name(&at);
			subsection = take_subsection(&at);
			continue;
		}
		AUTO_FREE char *name = take_name(&at);
		at += strspn(at, " \t");
		if (*name && *at == '=') {
			at++;
			*ARRAY_ADD(&config->settings) = (struct git_setting){
				.key = xasprintf("%.64s.%s", section, name),
				.subsection = subsection ? xstrdup(subsection) : NULL,
				.value = take_value(&at),
			};
		}
		at = strchrnul(at, '\n');
	}
}

void git_config_read(const char *path, struct git_config *config)
{
	AUTO_FREE char *text = git_file_read(path);

	git_config_parse(text ?: "", config);
}

const char *git_config_get(const struct git_config *config, const char *key)
{
	const char *value = NULL;

	FOR_EACH(setting, &config->settings)
		if (text_equal(setting->key, key))
			value = setting->value;
	return value;
}

size_t git_config_hash_bytes(const struct git_config *config)
{
	return text_equal(git_config_get(config, "extensions.objectformat"), "sha256") ? 32 : 20;
}

void git_config_done(struct git_config *config)
{
	FOR_EACH(setting, &config->settings) {
		free(setting->key);
		free(setting->subsection);
		free(setting->value);
	}
	free(config->settings.items);
	*config = (struct git_config){ 0 };
}
