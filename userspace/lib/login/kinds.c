#include "login/kinds.h"

#include "base/memory.h"
#include "base/text.h"

static const struct login_kind kinds[] = {
	{
		.name = "claude-login",
		.agent = "claude",
		.title = "Claude Code",
		.folder_variable = "CLAUDE_CONFIG_DIR",
		.folder = ".claude",
		.file = ".credentials.json",
		.settings = "settings.json",
		.tokens = "claudeAiOauth",
		.access = "accessToken",
		.refresh = "refreshToken",
		.token_host = "platform.claude.com",
		.token_path = "/v1/oauth/token",
		.hosts = { "api.anthropic.com", "platform.claude.com", "console.anthropic.com",
			   "claude.ai", "mcp-proxy.anthropic.com" },
		.variables = { "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
			       "CLAUDE_CODE_OAUTH_TOKEN" },
		.url_settings = "ANTHROPIC_BASE_URL",
		.locks_are_folders = true,
		.refresh_lock = ".oauth_refresh.lock",
		.write_lock = ".storage-write.lock",
	},
	{
		.name = "codex-login",
		.agent = "codex",
		.title = "Codex",
		.folder_variable = "CODEX_HOME",
		.folder = ".codex",
		.file = "auth.json",
		.drafts = ".auth-*",
		.settings = "config.toml",
		.key = "OPENAI_API_KEY",
		.tokens = "tokens",
		.access = "access_token",
		.refresh = "refresh_token",
		.identity = "id_token",
		.token_host = "auth.openai.com",
		.token_path = "/oauth/token",
		.hosts = { "api.openai.com", "auth.openai.com", "chatgpt.com" },
		.variables = { "OPENAI_API_KEY", "CODEX_API_KEY" },
		.url_settings = "openai_base_url|chatgpt_base_url",
		.any_url_if =
			"env_key *= *[\"']?(OPENAI|CODEX)_API_KEY|requires_openai_auth *= *true",
		.refresh_lock = "auth.lock",
		.write_lock = "auth.json.lock",
	},
};

const struct login_kind *login_kind_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal(kinds[i].name, name))
			return &kinds[i];
	return NULL;
}
