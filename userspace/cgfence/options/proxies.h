/* The proxies that the caller's environment names. */
#pragma once

#include "base/strlist.h"

/* Appends each as HOST:PORT, without its login. */
void proxies_of_environment(struct strlist *ret);
