/* With libmd, since loading libcrypto would slow every start. */
#include "base/git_id.h"

#include <sha1.h>
#include <sha2.h>
#include <string.h>

#include "base/memory.h"

void git_object_id(const char *type, const void *bytes, size_t length, bool sha256,
		   char ret[static GIT_ID_BYTES])
{
	AUTO_FREE char *header = xasprintf("%s %zu", type, length);
	const size_t header_bytes = strlen(header) + 1;

	if (sha256) {
		SHA2_CTX hash;

		SHA256Init(&hash);
		SHA256Update(&hash, (const uint8_t *)header, header_bytes);
		SHA256Update(&hash, bytes, length);
		SHA256End(&hash, ret);
	} else {
		SHA1_CTX hash;

		SHA1Init(&hash);
		SHA1Update(&hash, (const uint8_t *)header, header_bytes);
		SHA1Update(&hash, bytes, length);
		SHA1End(&hash, ret);
	}
}
