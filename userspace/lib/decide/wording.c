#include "decide/wording.h"

const char *layer_title(enum layer_kind kind)
{
	static const char *const titles[] = {
		[LAYER_OWN] = "the policy",
		[LAYER_PARENT] = "a parent sandbox",
		[LAYER_CEILING] = "the ceiling",
		[LAYER_TRIAL] = "the ceiling on trial",
	};

	return titles[kind];
}

char *host_decision_why(const struct host_decision *decision)
{
	const enum layer_kind kind = decision->layer ? decision->layer->kind : LAYER_OWN;
	const char *title = layer_title(kind);

	switch (decision->fault) {
	case HOST_FINE:
		return xasprintf("%s allows it", title);
	case HOST_DENIED:
		return xasprintf("%s denies it", title);
	case HOST_PRIVATE:
		return xasprintf("its address is private, which %s does not allow", title);
	case HOST_TOO_INTRICATE:
		return xasprintf("its rules are too many, or open more than %d runs of ports",
				 LIMIT_PORT_RUNS);
	default:
		if (kind == LAYER_OWN)
			return xstrdup("no rule allows it");
		return xasprintf("no rule of %s allows it", title);
	}
}
