#include "cgfence/broker/settings.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/copy/git.h"
#include "policy/gitconfig.h"

static char *copy_of(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

/* "SECTION[.SUBSECTION].NAME", then a line break and the value if it has one. */
static struct setting parse_listed(const char *field)
{
	const char *end = strchrnul(field, '\n');
	AUTO_FREE char *name = xstrndup(field, (size_t)(end - field));
	const char *first = strchrnul(name, '.'), *last = strrchr(name, '.') ?: first;

	return (struct setting){
		.key = xasprintf("%.*s%s", (int)(first - name), name, last),
		.subsection = first < last ? xstrndup(first + 1, (size_t)(last - first - 1)) : NULL,
		.value = *end ? xstrdup(end + 1) : NULL,
	};
}

int settings_as_git_reads(const struct buffer *text, struct settings *ret, struct error *error)
{
	AUTO_BUFFER struct buffer output = { 0 };
	size_t at = 0;
	const int result = git_run(&(struct git){ .git_dir = "/" },
				   WORDS("config", "--file", "-", "--no-includes", "--list", "-z"),
				   text, &output, error);

	for (const char *field; result == 0 && (field = git_field(&output, &at));)
		ARRAY_PUSH(ret, parse_listed(field));
	return result;
}

void settings_as_surveyed(const struct buffer *text, struct settings *ret)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_parse(buffer_text(text), &config);
	FOR_EACH(each, &config.settings)
		ARRAY_PUSH(ret, (struct setting){ xstrdup(each->key), copy_of(each->subsection),
						  copy_of(each->value) });
}

bool setting_equal(const struct setting *a, const struct setting *b)
{
	return text_equal(a->key, b->key) && text_equal(a->subsection, b->subsection) &&
	       text_equal(a->value, b->value);
}

bool settings_have(const struct settings *settings, const struct setting *setting)
{
	FOR_EACH(each, settings)
		if (setting_equal(each, setting))
			return true;
	return false;
}

const char *settings_get(const struct settings *settings, const char *key, const char *subsection)
{
	const char *value = NULL;

	FOR_EACH(each, settings)
		if (text_equal(each->key, key) && text_equal(each->subsection, subsection))
			value = each->value;
	return value;
}

bool settings_have_section(const struct settings *settings, const struct setting *setting)
{
	const size_t length = strcspn(setting->key, ".") + 1;

	FOR_EACH(each, settings)
		if (strncmp(each->key, setting->key, length) == 0 &&
		    text_equal(each->subsection, setting->subsection))
			return true;
	return false;
}

char *setting_name(const struct setting *setting)
{
	const char *dot = strchrnul(setting->key, '.');

	return xasprintf("%.*s%s%s%s", (int)(dot - setting->key), setting->key,
			 setting->subsection ? "." : "", setting->subsection ?: "", dot);
}

void settings_done(struct settings *settings)
{
	FOR_EACH(each, settings) {
		free(each->key);
		free(each->subsection);
		free(each->value);
	}
	free(settings->items);
}
