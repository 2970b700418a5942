#include "cgfence/author/project.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfence/author/search_path.h"
#include "cgfence/author/tool.h"
#include "policy/gitconfig.h"
#include "policy/remotes.h"
#include "policy/resolve/agent.h"
#include "policy/ssh_config.h"
#include "rules/signing.h"

static const char *variable(const struct project *project, const char *name)
{
	for (char *const *entry = project->environment; *entry; entry++) {
		const char *rest = text_after(*entry, name);

		if (rest && rest[0] == '=' && rest[1])
			return rest + 1;
	}
	return NULL;
}

/* The tool's output, or "" if it is missing or fails. */
static char *ask_tool(const struct project *project, const char **arguments)
{
	AUTO_STRLIST struct strlist environment = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_FREE char *search_path = search_path_for_tool(
		project, variable(project, "PATH") ?: "/usr/bin:/bin", arguments[0]);
	AUTO_FREE char *program = *search_path ? program_on_path(arguments[0], search_path) : NULL;

	/* The tool looks on PATH too, as npm does for node. */
	strlist_adopt(&environment, xasprintf("PATH=%s", search_path));
	for (char *const *entry = project->environment; *entry; entry++)
		if (!text_after(*entry, "PATH="))
			strlist_add(&environment, *entry);
	ARRAY_PUSH(&environment, NULL);
	arguments[0] = program;
	if (!program || tool_run(arguments, environment.items, NULL, &output) != 0)
		return xstrdup("");
	return buffer_take(&output);
}

#define ASK(project, ...) ask_tool(project, (const char *[]){ __VA_ARGS__, NULL })

/* Where the URL's host starts: after its scheme, and any user and password. */
static const char *url_host(const char *url)
{
	const char *scheme = strstr(url, "://");
	const char *start = scheme ? scheme + 3 : url;
	const char *user = memrchr(start, '@', strcspn(start, scheme ? "/" : "/:"));

	return user ? user + 1 : start;
}

static bool allow_url(struct draft *draft, const char *url, const char *comment)
{
	const char *start = url_host(url);
	AUTO_FREE char *host = xstrndup(start, strcspn(start, "/?#"));
	struct error error;

	return (strstr(url, "http://") || strstr(url, "https://")) && !strchr(host, '*') &&
	       draft_add(draft, PART_ALLOW_HOST, host, comment, &error) == 0;
}

/* Allows every URL among the words of `text`. Returns whether there was one. */
static bool allow_urls(struct draft *draft, const char *text, const char *comment)
{
	AUTO_FREE char *words = xstrdup(text);
	bool found = false;

	for (char *rest = words, *word; (word = strsep(&rest, " \t\r\n,|'\""));)
		found |= allow_url(draft, word, comment);
	return found;
}

/* The file that names the registry is hidden inside, so its URL goes in a variable, less any login.
 */
static void set_url(struct draft *draft, const char *name, const char *url)
{
	const char *scheme = strstr(url, "://"), *host = url_host(url);
	struct error error;

	if (!scheme)
		return;
	AUTO_FREE char *plain = xasprintf("%.*s%.*s", (int)(scheme + 3 - url), url,
					  (int)strcspn(host, " \t\r\n?#"), host);
	AUTO_FREE char *quoted_name = yaml_quote(name);
	AUTO_FREE char *quoted = yaml_quote(plain);
	AUTO_FREE char *yaml = xasprintf("%s: %s", quoted_name, quoted);
	draft_add_yaml(draft, PART_SET, yaml, host == scheme + 3 ? NULL : "its login is left out",
		       &error);
}

/* npm keeps quiet about a URL with a password in it, and may not be installed yet. */
static json_t *read_npmrc(const struct project *project)
{
	AUTO_FREE char *path = xasprintf("%s/.npmrc", project->home);
	AUTO_FREE char *text = git_file_read(path);
	json_t *settings = json_object();

	for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
		char *key = line + strspn(line, " \t"), *value = strchr(line, '=');

		if (!value)
			continue;
		value += 1 + strspn(value + 1, " \t\"'");
		value[strcspn(value, " \t\"'")] = '\0';
		key[strcspn(key, " \t=")] = '\0';
		json_object_set_new(settings, key, json_string(value));
	}
	return settings;
}

static bool learn_node(const struct project *project, struct draft *draft)
{
	AUTO_FREE char *answer = ASK(project, "npm", "config", "list", "--json");
	json_auto_t *effective = json_loads(answer, 0, NULL);
	json_auto_t *settings = read_npmrc(project);
	bool found = false;
	const char *key;
	json_t *value;

	json_object_update(settings, effective);
	json_object_foreach(settings, key, value) {
		const bool is_scoped = key[0] == '@' && text_equal(strchr(key, ':'), ":registry");
		const char *url = json_string_value(value) ?: "";
		AUTO_FREE char *name = xasprintf("npm_config_%s", key);

		if ((is_scoped || text_equal(key, "registry")) &&
		    allow_url(draft, url, "npm's registry")) {
			set_url(draft, name, url);
			found = true;
		}
	}
	return found;
}

static bool learn_python(const struct project *project, struct draft *draft)
{
	static const char script[] = "from pip._internal.commands import create_command\n"
				     "from pip._internal.models.index import PyPI\n"
				     "options = create_command('install').parse_args([])[0]\n"
				     "own = options.index_url == PyPI.simple_url\n"
				     "print(options.index_url)\n"
				     "print(*options.extra_index_urls, 'https://' + "
				     "PyPI.file_storage_domain if own else '')\n";
	AUTO_FREE char *answer = ASK(project, "python3", "-c", script);

	set_url(draft, "PIP_INDEX_URL", answer);
	return allow_urls(draft, answer, "pip's index");
}

static bool allow_members(struct draft *draft, json_t *tables, const char *key)
{
	bool found = false;
	const char *name;
	json_t *table;

	json_object_foreach(tables, name, table)
		found |= allow_url(draft, json_get_text(table, key) ?: "", "a registry of Cargo's");
	return found;
}

static bool learn_rust(const struct project *project, struct draft *draft)
{
	const char *moved = variable(project, "CARGO_HOME");
	AUTO_FREE char *path =
		xasprintf("%s%s/config.toml", moved ?: project->home, moved ? "" : "/.cargo");
	json_auto_t *settings = NULL;
	struct error error;

	if (settings_read(path, true, &settings, &error) < 0)
		return false;
	allow_members(draft, json_object_get(settings, "registries"), "index");
	return allow_members(draft, json_object_get(settings, "source"), "registry");
}

static bool learn_go(const struct project *project, struct draft *draft)
{
	AUTO_FREE char *proxies = ASK(project, "go", "env", "GOPROXY");
	AUTO_FREE char *sums = ASK(project, "go", "env", "GOSUMDB");
	AUTO_FREE char *url = xasprintf("https://%.*s", (int)strcspn(sums, "+ \n"), sums);

	if (!allow_urls(draft, sums, "Go's checksums") && strchr(url, '.'))
		allow_url(draft, url, "Go's checksums");
	return allow_urls(draft, proxies, "Go's module proxy");
}

static const struct toolchain {
	const char *preset;
	const char *signs[6];
	bool (*learn)(const struct project *project, struct draft *draft);
} toolchains[] = {
	{ "node", { "package.json" }, learn_node },
	{ "python",
	  { "pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile" },
	  learn_python },
	{ "rust", { "Cargo.toml" }, learn_rust },
	{ "go", { "go.mod", "go.work" }, learn_go },
};

static void consider(const struct project *project, const struct toolchain *toolchain,
		     struct draft *draft)
{
	struct error error;

	for (const char *const *sign = toolchain->signs; *sign; sign++) {
		AUTO_FREE char *path = xasprintf("%s/%s", project->workspace, *sign);
		AUTO_FREE char *comment = xasprintf("for %s", *sign);

		if (access(path, F_OK) < 0)
			continue;
		draft_add(draft, PART_EXTENDS, toolchain->preset, comment, &error);
		if (!toolchain->learn(project, draft))
			strlist_adopt(
				&draft->postscript,
				xasprintf("Your settings name no registry for %s. `cgfence run "
					  "--audit`, then `cgfence learn`, finds its hosts.",
					  toolchain->preset));
		return;
	}
}

static void allow_ssh(struct draft *draft, const struct ssh_target *target)
{
	AUTO(ssh_hops_done) struct ssh_hops hops = { 0 };
	struct error error;

	ssh_hops_find(target, &hops);
	FOR_EACH(hop, &hops) {
		const bool is_last = hop == &hops.items[hops.count - 1];
		const char *comment =
			is_last ? "a git remote; it also takes pushes" : "a jump host";
		AUTO_FREE char *place = login_text(NULL, hop->host, hop->port);
		AUTO_FREE char *login = login_text(hop->user, hop->host, hop->port);

		if (hop->is_direct)
			draft_add(draft, PART_ALLOW_HOST, place, comment, &error);
		if (draft_add(draft, PART_SSH_LOGIN, login, comment, &error) == 0)
			draft_add(draft, PART_EXTENDS, "git-ssh", "for a remote over SSH", &error);
	}
}

static void learn_git(const struct project *project, struct draft *draft)
{
	AUTO_STRLIST struct strlist variables = { 0 };
	AUTO_REMOTES struct remotes remotes = { 0 };
	AUTO_FREE char *common = ASK(project, "git", "-C", project->workspace, "rev-parse",
				     "--path-format=absolute", "--git-common-dir");

	if (!*common)
		return;
	common[strlen(common) - 1] = '\0';
	for (char *const *entry = project->environment; *entry; entry++)
		if (!text_after(*entry, "HOME="))
			strlist_add(&variables, *entry);
	remotes_read(common, project->home, &variables, &remotes);
	FOR_EACH(remote, &remotes) {
		AUTO(ssh_target_done) struct ssh_target target = { 0 };

		if (remote->was_added)
			strlist_adopt(&draft->postscript,
				      xasprintf("The remote %s is left out: a sandbox added it.",
						remote->name));
		else if (ssh_target_of_url(remote->url, &target))
			allow_ssh(draft, &target);
		else
			allow_url(draft, remote->url, "a git remote; it also takes pushes");
	}
}

static void learn_signing(const struct project *project, struct draft *draft)
{
	AUTO_FREE char *signs = ASK(project, "git", "-C", project->workspace, "config",
				    "--type=bool", "commit.gpgsign");
	struct error error;

	if (text_equal(signs, "true\n"))
		draft_add(draft, PART_EXTENDS, "git-sign", "for commit.gpgSign", &error);
}

void project_draft(const struct project *project, struct draft *draft)
{
	static const char *const advice[] = {
		"A host on a private network needs: - {host: NAME, private: true}",
		"More that a policy can say:",
		"files:",
		"  read: [~/reference]     # outside the workspace",
		"  protect: [Makefile]     # readable, never changed",
		"  deny: [\"**/*.pem\"]      # not even readable",
		"env:",
		"  from: [.env]            # its settings, without its secrets",
	};
	struct error error;

	strlist_add(&draft->preamble,
		    "What a sandbox may do in this project. It counts after `cgfence trust`,");
	strlist_add(&draft->preamble,
		    "and again after each change. `cgfence check .cgfence.yaml` validates it.");
	draft_add(draft, PART_EXTENDS, "base", "the workspace, system folders and no network",
		  &error);
	for (size_t i = 0; i < COUNT_OF(toolchains); i++)
		consider(project, &toolchains[i], draft);
	learn_git(project, draft);
	learn_signing(project, draft);
	for (size_t i = 0; i < COUNT_OF(advice); i++)
		strlist_add(&draft->postscript, advice[i]);
}
