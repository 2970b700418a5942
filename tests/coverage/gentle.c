/* Linked into the daemon and the gateway of `make coverage`: the gateway saves its counts as it
 * goes. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int gentle_kill(pid_t pid, int number) __asm__("__wrap_kill");
int gentle_prctl(int option, long second, long third, long fourth,
		 long fifth) __asm__("__wrap_prctl");

static long soften(long number)
{
	return number == SIGKILL ? SIGRTMAX : number;
}

int gentle_kill(pid_t pid, int number)
{
	return (int)syscall(SYS_kill, pid, soften(number));
}

int gentle_prctl(int option, long second, long third, long fourth, long fifth)
{
	return (int)syscall(SYS_prctl, option, option == PR_SET_PDEATHSIG ? soften(second) : second,
			    third, fourth, fifth);
}
