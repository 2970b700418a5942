#include "cgfence/options/proxies.h"

#include <string.h>

#include "rules/destination.h"

static void add_proxy(const char *url, struct strlist *ret)
{
	const char *scheme_end = strstr(url, "://"), *login_end = strrchr(url, '@');
	const char *host = login_end    ? login_end + 1
			   : scheme_end ? scheme_end + strlen("://")
					: url;
	AUTO_FREE char *text = xstrndup(host, strcspn(host, "/"));
	struct destination destination;
	struct error unused;

	if (destination_parse(text, &destination, &unused) == 0 && !strlist_has(ret, text))
		strlist_add(ret, text);
}

void proxies_of_environment(struct strlist *ret)
{
	static const char *const names[] = { "http_proxy", "https_proxy", "all_proxy",
					     "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *url = getenv(names[i]);

		if (url)
			add_proxy(url, ret);
	}
}
