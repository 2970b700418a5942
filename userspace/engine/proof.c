#include "engine/proof.h"

#include <archive.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "engine/build.h"
#include "engine/client.h"
#include "engine/context.h"
#include "engine/hold.h"
#include "engine/images.h"
#include "engine/system.h"
#include "engine/upstream.h"

#define PROGRAM "nothing"

typedef int trial(struct session *session, const char *image, struct hold *hold);

static int import(struct session *session, const char *image)
{
	AUTO_CLOSE int archive = scratch_file(&session->error);
	AUTO_QUERY struct query query = { 0 };

	query_add(&query, "fromSrc", "-");
	query_add(&query, "repo", image);
	return archive < 0 ? archive
			   : context_of_one_file(archive, PROGRAM, "", &session->error)
				     ?: engine_ask(session, &(struct call){ .method = "POST", .path = "/images/create", .query = &query, .archive = &archive }, NULL);
}

static int try_container(struct session *session, const char *image, struct hold *hold)
{
	AUTO_FREE char *parent = filter_cgroup_parent(session->filter, false);
	json_auto_t *spec = json_pack("{ss s[s] s{ss ss}}", "Image", image, "Cmd", "/" PROGRAM,
				      "HostConfig", "NetworkMode", "none", "CgroupParent", parent);
	json_auto_t *made = NULL;

	labels_add(session->filter, spec, false);
	const int result = engine_ask(
		session,
		&(struct call){ .method = "POST", .path = "/containers/create", .json = spec },
		&made);
	if (result < 0)
		return result;
	hold->id = json_get_text(made, "Id") ?: "-";
	AUTO_FREE char *path = xasprintf("/containers/%s/start", hold->id);

	engine_ask(session, &(struct call){ .method = "POST", .path = path, .hold = hold }, NULL);
	const struct error outcome = session->error;
	engine_do(session, NULL, "DELETE", "/containers/%s?force=1", hold->id);
	session->error = outcome;
	return 0;
}

static int try_build(struct session *session, const char *image, struct hold *hold)
{
	AUTO_CLOSE int archive = scratch_file(&session->error);
	AUTO_FREE char *steps = xasprintf("FROM %s\nRUN [\"/" PROGRAM "\"]\n", image);
	AUTO_QUERY struct query query = { 0 };
	struct reply reply = { 0 };

	hold->for_builds = true;
	build_add_parameters(session->filter, &query);
	const int result = archive < 0 ? archive
			   : context_of_one_file(archive, "Dockerfile", steps, &session->error)
				     ?: engine_exchange(session, &(struct call){ .method = "POST", .path = "/build", .query = &query, .archive = &archive, .hold = hold }, &reply);

	if (result == 0)
		error_set(&session->error, "%s", buffer_text(&reply.body));
	buffer_done(&reply.body);
	return result;
}

/* A file in the filter's folder is the lock, and has a byte once the trial has passed. */
static int prove(struct session *session, const char *what, trial *try)
{
	AUTO_FREE char *path = xasprintf("%s/.%ss", session->filter->folder, what);
	AUTO_FREE char *image = xasprintf(OWN_IMAGES "trial/%s-%s", what, session->filter->sandbox);
	AUTO_CLOSE int record = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	AUTO(hold_done) struct hold hold = { 0 };

	if (record < 0 || flock(record, LOCK_EX) < 0)
		return fail(&session->error, FAILED, "cgfence: cannot lock %s", path);
	if (lseek(record, 0, SEEK_END) > 0)
		return 0;
	*session->error.text = '\0';
	const int result = import(session, image) ?: try(session, image, &hold);
	const struct error outcome = session->error;

	engine_do(session, NULL, "DELETE", "/images/%s?force=1", image);
	if (result == 0 && hold.seen.count && write(record, "1", 1) == 1)
		return 0;
	return fail(
		&session->error, REFUSED,
		"a %s, because this engine does not start one where cgfence can hold it. It needs "
		"this machine's kernel, cgroup v2, and runc or crun. A trial gave: %.600s",
		what, outcome.text);
}

int proof_for_containers(struct session *session)
{
	return prove(session, "container", try_container);
}

int proof_for_builds(struct session *session)
{
	return prove(session, "build", try_build);
}
