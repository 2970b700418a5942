/* The filter's functions fail with the negative of the HTTP status that the client is to get. */
#pragma once

#include "base/error.h"

enum status {
	MALFORMED = -400,
	REFUSED = -403, /* this one is also an event */
	MISSING = -404,
	FAILED = -500,
	NO_ENGINE = -502,
};
