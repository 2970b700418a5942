#include "process/helper_main.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>

bool helper_settle_in(const char *program)
{
	int type = 0;

	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NAME, program);
	signal(SIGPIPE, SIG_IGN);
	getsockopt(HELPER_LINE_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	if (type != SOCK_SEQPACKET)
		fprintf(stderr, "%s is a part of cgfenced, which starts it.\n", program);
	return type == SOCK_SEQPACKET;
}
