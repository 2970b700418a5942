/* What git's configuration has git read and run. */
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/links.h"
#include "policy/survey/parts.h"

/* Git's own bound. */
#define MOST_INCLUDE_DEPTH 10

static const char *const command_keys[] = {
	"browser.cmd",
	"browser.path",
	"core.alternaterefscommand",
	"core.askpass",
	"core.editor",
	"core.fsmonitor",
	"core.gitproxy",
	"core.pager",
	"core.sshcommand",
	"credential.helper",
	"diff.command",
	"diff.external",
	"diff.textconv",
	"difftool.cmd",
	"difftool.path",
	"filter.clean",
	"filter.process",
	"filter.smudge",
	"gc.recentobjectshook",
	"gpg.defaultkeycommand",
	"gpg.program",
	"guitool.cmd",
	"hook.command",
	"imap.tunnel",
	"instaweb.httpd",
	"interactive.difffilter",
	"man.cmd",
	"man.path",
	"merge.driver",
	"mergetool.cmd",
	"mergetool.path",
	"remote.receivepack",
	"remote.uploadpack",
	"sendemail.cccmd",
	"sendemail.headercmd",
	"sendemail.sendmailcmd",
	"sendemail.smtpserver",
	"sendemail.tocmd",
	"sequence.editor",
	"tar.command",
	"trailer.cmd",
	"trailer.command",
	"uploadpack.packobjectshook",
};

/* Files that git only reads, which the sandbox's git needs too. */
static const char *const data_keys[] = { "core.excludesfile",      "core.attributesfile",
					 "commit.template",        "blame.ignorerevsfile",
					 "gpg.allowedsignersfile", "gpg.revocationfile",
					 "diff.orderfile",         "mailmap.file" };

/* Their values are many or look like paths, and none of them runs. */
static const char *const inert_keys[] = {
	"branch.merge",  "branch.remote",    "branch.description", "remote.fetch",
	"remote.push",   "core.worktree",    "user.name",          "user.email",
	"submodule.url", "submodule.active", "maintenance.repo",
};

struct source {
	struct git_actions *actions;
	bool is_users;
	bool is_conditional;
	const char *bound; /* if set, it has only what lies beneath this granted */
	int depth;
};

static char *git_prefix(struct survey *survey)
{
	AUTO_FREE char *program = program_on_path("git", survey->search_path);
	AUTO_FREE char *target = survey_follow(survey, "/", program ?: "/usr/bin/git");
	AUTO_FREE char *folder = place_parent(target);

	return place_parent(folder);
}

/* A value of git's type "pathname". */
static char *expand_path(struct survey *survey, const char *value)
{
	const char *path = text_after(value, ":(optional)") ?: value;
	const char *installed = text_after(path, "%(prefix)/");

	if (!installed)
		return survey_expand_home(survey, path);
	AUTO_FREE char *prefix = git_prefix(survey);
	return place_join(prefix, installed);
}

static void read_file(struct survey *survey, const char *path, struct source source);

static void grant(struct survey *survey, const char *path, struct source source, bool is_folder)
{
	AUTO_FREE char *tidy = path_tidy(path);

	if (source.is_users && (!source.bound || path_beneath(tidy, source.bound)) &&
	    (is_folder || !place_has("/", tidy, S_IFDIR)))
		survey_add(survey, SET_GIT_USER_FILES, tidy);
}

/* A file that the user includes from a project is the project's, unlike one of their dotfiles. */
static char *bound_of(struct survey *survey, const char *file)
{
	AUTO_FREE char *tidy = path_tidy(file);
	AUTO_FREE char *checkout = checkout_around(survey->cache, tidy, survey->variables->home);
	const char *in_home = checkout ? path_beneath(checkout, survey->variables->home) : NULL;

	if (!checkout || (in_home && text_after(in_home, "/.")))
		return NULL;
	return place_parent(tidy);
}

static void take_include(struct survey *survey, const char *folder,
			 const struct git_setting *setting, struct source source)
{
	AUTO_FREE char *value = expand_path(survey, setting->value);
	AUTO_FREE char *file = place_join(folder, value);

	if (source.depth >= MOST_INCLUDE_DEPTH || place_has("/", file, S_IFDIR))
		return;
	grant(survey, file, source, false);
	survey_protect(survey, SET_GIT_HOOKED, file);
	AUTO_FREE char *bound = source.is_users ? bound_of(survey, file) : NULL;
	source.bound = source.bound ?: bound;
	source.depth++;
	source.is_conditional |= text_equal(setting->key, "includeif.path");
	read_file(survey, file, source);
}

static void take_path(struct survey *survey, const struct git_setting *setting,
		      struct source source)
{
	AUTO_FREE char *path = expand_path(survey, setting->value);

	if (path[0] == '/')
		grant(survey, path, source, !IS_AMONG(setting->key, data_keys));
	if (text_equal(setting->key, "core.hookspath"))
		strlist_add(&source.actions->hook_folders, path);
	/* Its hooks and config are copied into each new repository. */
	if (text_equal(setting->key, "init.templatedir") && path[0] == '/' && !survey->within)
		survey_protect(survey, SET_GIT_HOOKED, path);
	if (text_equal(setting->key, "init.templatedir") && path[0] != '/')
		strlist_adopt(&source.actions->hook_folders, place_join(path, "hooks"));
}

static void take_command(struct survey *survey, const struct git_setting *setting,
			 struct git_actions *actions)
{
	const char *line = text_after(setting->value, "!") ?: text_after(setting->value, "ext::");
	const bool is_command =
		line || IS_AMONG(setting->key, command_keys) || text_after(setting->key, "pager.");
	AUTO_FREE char *path = expand_path(survey, setting->value);
	AUTO_FREE char *word = text_for_shell(path);
	const bool is_spelt_as_path = strchr("%:", setting->value[0]) != NULL;

	actions->has_hooks |= text_equal(setting->key, "hook.command");
	if (!line && text_after(setting->key, "alias.")) {
		strlist_adopt(&actions->guesses, xasprintf("git-alias %s", setting->value));
		return;
	}
	strlist_add(is_command ? &actions->commands : &actions->guesses,
		    line
			    ?: is_spelt_as_path ? path
						: setting->value);
	/* Some keys name a program that is started without a shell, spaces and all. */
	if (!line && strchr(path, '/') && !text_equal(word, path))
		strlist_add(&actions->guesses, word);
}

static void take_safe_directory(struct survey *survey, const char *value)
{
	if (*value)
		strlist_adopt(&survey->safe_directories, expand_path(survey, value));
	else
		strlist_done(&survey->safe_directories);
}

static void take_setting(struct survey *survey, const char *folder,
			 const struct git_setting *setting, struct source source)
{
	const char *key = setting->key;
	const bool is_remote = text_equal(key, "remote.url") || text_equal(key, "remote.pushurl");
	struct strlist *submodules = &source.actions->submodules;

	if (text_equal(key, "safe.directory")) {
		if (source.is_users && !source.is_conditional && !source.bound)
			take_safe_directory(survey, setting->value);
		return;
	}
	if (text_after(key, "submodule.") && setting->subsection &&
	    !(submodules->count &&
	      text_equal(submodules->items[submodules->count - 1], setting->subsection)))
		strlist_add(submodules, setting->subsection);
	if (!setting->value[0] || IS_AMONG(key, inert_keys))
		return;
	if (text_equal(key, "include.path") || text_equal(key, "includeif.path"))
		take_include(survey, folder, setting, source);
	else if (IS_AMONG(key, data_keys) || text_equal(key, "core.hookspath") ||
		 text_equal(key, "init.templatedir"))
		take_path(survey, setting, source);
	else if (is_remote && !text_after(setting->value, "ext::"))
		strlist_add(&source.actions->remotes,
			    text_after(setting->value, "file://") ?: setting->value);
	else
		take_command(survey, setting, source.actions);
}

static void read_file(struct survey *survey, const char *path, struct source source)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };
	AUTO_FREE char *folder = place_parent(path);
	AUTO_FREE char *text = survey_read(survey, path, MOST_CONFIG_BYTES);
	AUTO_FREE char *kind = xasprintf("config %p", (void *)source.actions);

	if (!text || !survey_is_new(survey, kind, path))
		return;
	git_config_parse(text, &config);
	FOR_EACH(setting, &config.settings)
		if (survey->budget.looks)
			take_setting(survey, folder, setting, source);
}

/* A place that the environment moves; base names the usual ones itself. */
static void read_moved(struct survey *survey, const char *variable, const char *rest,
		       bool is_config)
{
	AUTO_FREE char *value = survey_variable(survey, variable);

	if (!value || value[0] != '/')
		return;
	AUTO_FREE char *path = xasprintf("%s%s", value, rest);
	const struct source source = { .actions = &survey->user, .is_users = true };
	grant(survey, path, source, false);
	if (!is_config)
		return;
	survey_protect(survey, SET_GIT_HOOKED, path);
	read_file(survey, path, source);
}

/* GIT_CONFIG_COUNT and its numbered pairs, which CI systems use for safe.directory. */
static void read_environment(struct survey *survey)
{
	static const char *const programs[] = {
		"GIT_EDITOR",  "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_SSH", "GIT_SSH_COMMAND",
		"GIT_ASKPASS", "GIT_EXTERNAL_DIFF",   "VISUAL",    "EDITOR",  "PAGER"
	};

	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		char *line = survey_variable(survey, programs[i]);

		if (line)
			strlist_adopt(&survey->user.commands, line);
	}
	for (unsigned int i = 0;; i++) {
		AUTO_FREE char *key_name = xasprintf("GIT_CONFIG_KEY_%u", i);
		AUTO_FREE char *value_name = xasprintf("GIT_CONFIG_VALUE_%u", i);
		AUTO_FREE char *key = survey_variable(survey, key_name);

		if (!key)
			return;
		/* Other values may be passwords, and what is looked up is kept for `reload`. */
		if (strcasecmp(key, "safe.directory") != 0)
			continue;
		AUTO_FREE char *value = survey_variable(survey, value_name);
		take_safe_directory(survey, value ?: "");
	}
}

void git_read_user_settings(struct survey *survey)
{
	const struct source source = { .actions = &survey->user, .is_users = true };
	AUTO_FREE char *in_config = place_join(survey->variables->home, ".config/git/config");
	AUTO_FREE char *in_home = place_join(survey->variables->home, ".gitconfig");

	read_file(survey, "/etc/gitconfig", source);
	read_moved(survey, "GIT_CONFIG_SYSTEM", "", true);
	read_file(survey, in_config, source);
	read_moved(survey, "XDG_CONFIG_HOME", "/git/config", true);
	read_file(survey, in_home, source);
	read_moved(survey, "GIT_CONFIG_GLOBAL", "", true);
	read_moved(survey, "XDG_CONFIG_HOME", "/git/ignore", false);
	read_moved(survey, "XDG_CONFIG_HOME", "/git/attributes", false);
	read_environment(survey);
	/* Wherever the user runs git, it reaches what is named by an absolute path. */
	FOR_EACH(hooks, &survey->user.hook_folders)
		if ((*hooks)[0] == '/')
			git_protect_hooks(survey, *hooks, "/", false);
	FOR_EACH(line, &survey->user.commands)
		scripts_of_line(survey, *line, "/", "/", CERTAIN);
	FOR_EACH(line, &survey->user.guesses)
		scripts_of_line(survey, *line, "/", "/", LIKELY);
}

const struct git_actions *git_actions_of(struct survey *survey, const char *folder,
					 const char *name)
{
	AUTO_FREE char *path = place_join(folder, name);
	struct git_actions *actions = strmap_get(&survey->actions, path);

	if (actions)
		return actions;
	actions = xcalloc(1, sizeof(*actions));
	*strmap_slot(&survey->actions, path) = actions;
	ARRAY_PUSH(&survey->all_actions, actions);
	read_file(survey, path, (struct source){ .actions = actions });
	return actions;
}

static void note_local_remote(struct survey *survey, const char *top, const char *address)
{
	if (strchr(address, ':'))
		return;
	AUTO_FREE char *path = survey_expand_home(survey, address);
	AUTO_FREE char *folder = survey_follow(survey, top, path);
	const char *inside = survey_inside(survey, folder);
	if (inside && *inside && git_is_bare(folder))
		strlist_add(&survey->local_remotes, folder);
}

/* Returns whether any hook is active. */
static bool apply(struct survey *survey, const struct git_actions *actions, const char *top)
{
	bool has_hooks = actions->has_hooks;

	FOR_EACH(value, &actions->hook_folders) {
		AUTO_FREE char *hooks = place_join(top, *value);

		if (survey->budget.looks)
			has_hooks |= git_protect_hooks(survey, hooks, top, survey->within != NULL);
	}
	/* Hundreds of submodules and worktrees would each repeat this for every alias. */
	const bool is_start = strlist_has(&survey->start_tops, top);
	if (!is_start && !survey_inside(survey, top))
		return has_hooks;
	FOR_EACH(line, &actions->commands)
		if (is_start || actions != &survey->user || strpbrk(*line, "/."))
			scripts_of_line(survey, *line, top, top, CERTAIN);
	if (!is_start && actions == &survey->user)
		return has_hooks;
	FOR_EACH(line, &actions->guesses)
		scripts_of_line(survey, *line, top, top, LIKELY);
	FOR_EACH(address, &actions->remotes)
		if (!survey->within)
			note_local_remote(survey, top, *address);
	return has_hooks;
}

void git_apply_settings(struct survey *survey, const struct repository_place *place)
{
	const char *top = place->top ?: place->git_dir;
	const bool is_linked = !text_equal(place->git_dir, place->common);
	AUTO_FREE char *hooks = place_join(place->common, "hooks");

	if (is_linked && !place->top)
		return;
	/* What was queued before is not to be read as if a stray repository had named it. */
	if (place->is_stray)
		scripts_follow(survey);
	bool has_hooks = apply(survey, &survey->user, top);
	/* A worktree that a sandbox made still shares the protected configuration. */
	survey->within = place->is_stray && !is_linked ? top : NULL;
	has_hooks |= apply(survey, git_actions_of(survey, place->common, "config"), top);
	if (!is_linked || survey_inside(survey, top) || !place->is_stray)
		has_hooks |= git_follow_hooks(survey, hooks, top);
	survey->within = place->is_stray ? top : NULL;
	has_hooks |= apply(survey, git_actions_of(survey, place->git_dir, "config.worktree"), top);
	if (place->is_stray)
		scripts_follow(survey);
	survey->within = NULL;
	if (has_hooks && place->top &&
	    survey->sets[SET_GIT_HOOK_TOPS].count < LIMIT_GIT_HOOK_TOPS &&
	    (survey_inside(survey, top) || strlist_has(&survey->start_tops, top)))
		survey_add(survey, SET_GIT_HOOK_TOPS, top);
}

static void actions_done(struct git_actions *actions)
{
	strlist_done(&actions->hook_folders);
	strlist_done(&actions->commands);
	strlist_done(&actions->guesses);
	strlist_done(&actions->remotes);
	strlist_done(&actions->submodules);
}

void git_settings_done(struct survey *survey)
{
	FOR_EACH(actions, &survey->all_actions) {
		actions_done(*actions);
		free(*actions);
	}
	free(survey->all_actions.items);
	actions_done(&survey->user);
	strmap_done(&survey->actions);
	strlist_done(&survey->safe_directories);
}
