#include <fcntl.h>
#include <unistd.h>

#include "cgfence/options/dispatch.h"

/* Keeps a socket from becoming a standard stream. The stand-ins close again at exec. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	fill_closed_streams();
	return cli_dispatch(argc, argv);
}
