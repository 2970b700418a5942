/* cgfence-gzip: compresses one rotated file of the log. Its exit status is an errno. */
#include <sys/resource.h>

#include "eventlog/archives.h"
#include "process/helper_main.h"

#define NICENESS 10

int main(UNUSED int count, char **arguments)
{
	helper_enter(HELPER_GZIP, arguments);
	setpriority(PRIO_PROCESS, 0, NICENESS);
	return -compression_run(HELPER_FIRST_FD, HELPER_SECOND_FD);
}
