#include "policy/resolve/agent_links.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/link_search.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"
#include "rules/pattern.h"

#define MOST_LINKS 300
#define LARGEST_MARKETPLACES (1 << 20)
#define CLAUDE "${env:CLAUDE_CONFIG_DIR:-~/.claude}"
#define CODEX "${env:CODEX_HOME:-~/.codex}"

static const struct {
	const char *preset, *folder;
} places[] = {
	{ "claude-code", CLAUDE "/skills" },   { "claude-code", CLAUDE "/agents" },
	{ "claude-code", CLAUDE "/commands" }, { "claude-code", CLAUDE "/rules" },
	{ "claude-code", CLAUDE "/hooks" },    { "claude-code", CLAUDE "/output-styles" },
	{ "codex", CODEX "/skills" },          { "codex", CODEX "/prompts" },
	{ "codex", "~/.agents/skills" },       { "gemini", "~/.gemini/skills" },
	{ "gemini", "~/.gemini/commands" },    { "gemini", "~/.agents/skills" },
};

static void add(struct policy_resolver *resolver, const char *path)
{
	struct strlist *links = &resolver->sets[SET_AGENT_LINKS];

	if (links->count == MOST_LINKS)
		resolver_note(resolver,
			      "only %d of the links in the agent's folder are followed; grant the "
			      "others' targets with --read",
			      MOST_LINKS);
	else if (!strlist_has(links, path))
		strlist_add(links, path);
}

/* Where the user develops the skill or the plugin, only what says what to run is taken. */
static void add_place(struct policy_resolver *resolver, const char *path)
{
	static const char *const parts[] = { "SKILL.md", ".claude-plugin", "hooks" };
	AUTO_FREE char *target = resolution_target(&resolver->cache, path);

	if (!path_beneath(resolver->policy.workspace, target) &&
	    !path_beneath(resolver->policy.home, target)) {
		add(resolver, path);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		AUTO_FREE char *part = place_join(path, parts[i]);

		add(resolver, part);
	}
}

/* A deeper link may have come in a skill's archive. Stow makes such links, under the same name. */
static bool is_meant(struct policy_resolver *resolver, const char *folder, const char *link)
{
	AUTO_FREE char *target = resolution_target(&resolver->cache, link);
	const char *inner = path_beneath(link, folder);
	const size_t length = strlen(target);

	if (!inner || !*inner || path_beneath(target, folder))
		return false;
	return !strchr(inner + 1, '/') ||
	       (length > strlen(inner) && text_equal(target + length - strlen(inner), inner));
}

static void search(struct policy_resolver *resolver, const char *text)
{
	AUTO_STRLIST struct strlist links = { 0 };
	AUTO_FREE char *folder = NULL;
	struct error unset;

	if (expand_value(&resolver->variables, text, &folder, &unset) < 0 || *folder != '/')
		return;
	AUTO_FREE char *real = resolution_target(&resolver->cache, folder);
	AUTO_FREE char *pattern = pattern_from_literal(real);
	link_search(pattern, &links);
	/* By way of the agent's folder, so that each link on that way is judged. */
	FOR_EACH(link, &links)
		if (is_meant(resolver, real, *link)) {
			AUTO_FREE char *named = path_graft(folder, path_beneath(*link, real));

			add_place(resolver, named);
		}
}

/* Claude Code runs the plugins of such a marketplace from where they are. */
static void add_local_marketplaces(struct policy_resolver *resolver)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_FREE char *path = NULL;
	struct error unset;
	const char *name;
	json_t *each;

	if (expand_value(&resolver->variables, CLAUDE "/plugins/known_marketplaces.json", &path,
			 &unset) < 0 ||
	    file_read(AT_FDCWD, path, LARGEST_MARKETPLACES, &text) < 0)
		return;
	json_auto_t *known = json_loadb(buffer_text(&text), text.length, 0, NULL);
	json_object_foreach(known, name, each) {
		const char *kind = json_get_text(json_object_get(each, "source"), "source");
		const char *folder = json_get_text(each, "installLocation");

		/* A project's settings can name a marketplace, so not just any folder will do. */
		if ((text_equal(kind, "directory") || text_equal(kind, "file")) && folder &&
		    *folder == '/' && place_has(folder, ".claude-plugin/marketplace.json", S_IFREG))
			add_place(resolver, folder);
	}
}

void agent_links_find(struct policy_resolver *resolver)
{
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (agent_preset_is_loaded(&resolver->set, places[i].preset))
			search(resolver, places[i].folder);
	if (agent_preset_is_loaded(&resolver->set, "claude-code"))
		add_local_marketplaces(resolver);
}
