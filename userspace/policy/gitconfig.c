#include "policy/gitconfig.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "util/file.h"
#include "util/text.h"

#define MOST_FILE_BYTES (16 << 20)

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

static char *take_section(const char **at)
{
	char *name = take_name(at);

	for (bool quoted = false; **at && **at != '\n' && (quoted || **at != ']'); ++*at) {
		if (**at == '\\' && (*at)[1])
			++*at;
		else
			quoted ^= **at == '"';
	}
	*at += **at == ']';
	return name;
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

size_t git_config_read(const char *path, struct git_config *config)
{
	AUTO_FREE char *text = git_file_read(path);
	AUTO_FREE char *section = xstrdup("");

	if (!text)
		return 0;
	for (const char *at = text_after(text, "\xef\xbb\xbf") ?: text;
	     *(at += strspn(at, " \t\r\n"));) {
		if (*at == '[') {
			at++;
			free(section);
			section = take_section(&at);
			continue;
		}
		AUTO_FREE char *name = take_name(&at);
		at += strspn(at, " \t");
		if (*name && *at == '=') {
			at++;
			*ARRAY_ADD(&config->settings) = (struct git_setting){
				.key = xasprintf("%.64s.%s", section, name),
				.value = take_value(&at),
			};
		}
		at = strchrnul(at, '\n');
	}
	return strlen(text);
}

const char *git_config_get(const struct git_config *config, const char *key)
{
	const char *value = NULL;

	FOR_EACH(setting, &config->settings)
		if (text_equal(setting->key, key))
			value = setting->value;
	return value;
}

void git_config_done(struct git_config *config)
{
	FOR_EACH(setting, &config->settings) {
		free(setting->key);
		free(setting->value);
	}
	free(config->settings.items);
	*config = (struct git_config){ 0 };
}
