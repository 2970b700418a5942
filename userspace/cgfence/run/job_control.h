/*
 * Makes supervisor and command look like one process to a shell. They share a process group, so
 * pipelines keep the terminal and its signals reach the command directly.
 */
#pragma once

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct job_control {
	pid_t pid;
	int pidfd;
	int terminal; /* the controlling one, or -1 */
	bool ended;
	int status;       /* as from waitpid(), once ended */
	bool interrupted; /* the terminal has sent SIGINT */
	int64_t due;      /* when job_control_tick() has work */
	int interval_ms;
};

/* Call it while standard output is still the inherited one. The caller closes `terminal`. */
struct job_control job_control_begin(pid_t pid, int pidfd);
void job_control_tick(struct job_control *job);
/* Acts on a signal that the supervisor received. Every signal must be blocked. */
void job_control_handle_signal(struct job_control *job, const struct signalfd_siginfo *received);
/* Takes the terminal back from a group that is gone, or is the ended command's. */
void job_control_reclaim_terminal(const struct job_control *job);
