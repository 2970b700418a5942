#include "rules/spec.h"

void policy_request_done(struct policy_request *request)
{
	strlist_done(&request->policies);
	strlist_done(&request->read);
	strlist_done(&request->write);
	strlist_done(&request->hosts);
	strlist_done(&request->without);
	strlist_done(&request->environment);
	free(request->workspace);
	free(request->entered_as);
	free(request->home);
	free(request->tmp);
	free(request->command);
	free(request->copy_mapping.from);
	free(request->copy_mapping.to);
	strlist_done(&request->copy_mapping.git_dirs);
	*request = (struct policy_request){ 0 };
}
