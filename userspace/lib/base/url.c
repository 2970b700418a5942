#include "base/url.h"

#include <string.h>

static bool split_place(struct url *url)
{
	const bool bracketed = *url->place == '[';
	const char *host = url->place + bracketed;
	const char *end = strchrnul(host, bracketed ? ']' : ':');

	if (bracketed && !*end)
		return false;
	url->host = xstrndup(host, (size_t)(end - host));
	end += bracketed;
	if (*end == ':')
		url->port = xstrdup(end + 1);
	return url->port || !*end;
}

bool url_split(const char *text, struct url *ret)
{
	const char *place = text ? strstr(text, "://") : NULL;

	if (!place)
		return false;
	ret->scheme = xstrndup(text, (size_t)(place - text));
	place += strlen("://");
	ret->path = place + strcspn(place, "/?#");
	const char *at = memrchr(place, '@', (size_t)(ret->path - place));
	if (at)
		place = at + 1;
	ret->has_login = at;
	ret->place = xstrndup(place, (size_t)(ret->path - place));
	return split_place(ret);
}

void url_done(struct url *url)
{
	free(url->scheme);
	free(url->place);
	free(url->host);
	free(url->port);
}
