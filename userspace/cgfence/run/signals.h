/* The supervisor's own signal handling, kept apart from what the command inherits. */
#pragma once

#include <signal.h>

struct inherited_signals {
	sigset_t mask, ignored;
};

/* Saves what was inherited. Until signals_block(), a signal that ends us removes `scratch`. */
void signals_take_over(struct inherited_signals *ret, const char *scratch);
void signals_block(sigset_t *ret_before);
void signals_restore(const struct inherited_signals *inherited);
/* Lets a blocked signal act on this process as it would by default. */
void signals_suffer(int number);
