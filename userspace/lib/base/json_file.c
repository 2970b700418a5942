#include "base/json_file.h"

#include <stdint.h>
#include <unistd.h>

#include "base/file.h"

json_t *json_from_fd(int fd)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (lseek(fd, 0, SEEK_SET) < 0 || fd_read_all(fd, SIZE_MAX / 2, &text) < 0)
		return NULL;
	return json_loadb(buffer_text(&text), text.length, 0, NULL);
}
