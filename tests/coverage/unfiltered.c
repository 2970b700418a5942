/* For builds that count lines or look for leaks, which a confined helper could not report. */
#include <signal.h>
#include <sys/prctl.h>

int stay_as_started(void) __asm__("__wrap_helper_confine");
int load_no_filter(void) __asm__("__wrap_seccomp_load");

int stay_as_started(void)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int load_no_filter(void)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}
