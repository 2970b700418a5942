/* cmocka, with the headers that it needs. Include it last. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a fail() of its own. */
#undef fail
#include <cmocka.h>
