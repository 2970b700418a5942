#include "base/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"

#define PUBLIC_ID_DIGITS 32

char *machine_identity(void)
{
	AUTO_BUFFER struct buffer id = { 0 };
	char host[HOST_NAME_MAX + 1] = { 0 };

	file_read(AT_FDCWD, "/etc/machine-id", 256, &id);
	const size_t length = strspn(buffer_text(&id), "0123456789abcdef");
	if (length)
		return xstrndup(buffer_text(&id), length);
	gethostname(host, sizeof(host) - 1);
	return xstrdup(host);
}

char *machine_public_id(void)
{
	AUTO_FREE char *identity = machine_identity();
	AUTO_FREE char *text = xasprintf("cgfence machine %s", identity);
	char digest[DIGEST_TEXT_BYTES];

	text_digest(text, digest);
	return xstrndup(strchr(digest, ':') + 1, PUBLIC_ID_DIGITS);
}
