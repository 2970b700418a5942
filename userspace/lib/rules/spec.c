#include "rules/spec.h"

void policy_spec_done(struct policy_spec *spec)
{
	strlist_done(&spec->policies);
	strlist_done(&spec->read);
	strlist_done(&spec->write);
	strlist_done(&spec->list);
	strlist_done(&spec->sockets);
	strlist_done(&spec->hosts);
	strlist_done(&spec->listen);
	strlist_done(&spec->env_keep);
	strlist_done(&spec->env_dropped);
	strlist_done(&spec->proxies);
	strlist_done(&spec->code_host);
	strlist_done(&spec->logins);
	strlist_done(&spec->without);
	strlist_done(&spec->environment);
	free(spec->workspace);
	free(spec->entered_as);
	free(spec->home);
	free(spec->tmp);
	free(spec->state);
	free(spec->command);
	free(spec->copy_mapping.from);
	free(spec->copy_mapping.to);
	strlist_done(&spec->copy_mapping.git_dirs);
	*spec = (struct policy_spec){ 0 };
}
