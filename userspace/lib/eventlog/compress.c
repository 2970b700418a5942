/* The step of a compression that cgfence-gzip takes. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "eventlog/archives.h"

#define CHUNK_BYTES (1 << 16)

int compression_run(int plain, int draft)
{
	gzFile output = gzdopen(fcntl(draft, F_DUPFD_CLOEXEC, 0), "wb");
	char chunk[CHUNK_BYTES];
	ssize_t got;

	if (!output)
		return -ENOMEM;
	do
		got = read(plain, chunk, sizeof(chunk));
	while (got > 0 && gzwrite(output, chunk, (unsigned int)got) == got);
	const int failure = got ? errno ?: EIO : 0;
	/* The plain file goes next, so this one must be on the disk first. */
	if (gzclose(output) != Z_OK || failure || fsync(draft) < 0)
		return -(failure ?: errno ?: EIO);
	return 0;
}
