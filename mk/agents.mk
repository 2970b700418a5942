# The real agents, installed from npm, against a scripted model. Slow, so not part of `make test`.

# The tests look for them here, whatever BUILD is.
AGENTS := build/agents

$(AGENTS)/package.json: mk/agents.mk
	$(Q)mkdir -p $(@D)
	npm install --no-audit --no-fund --prefix $(@D) @anthropic-ai/claude-code @openai/codex \
		@google/gemini-cli opencode-ai @github/copilot

.PHONY: test-agents
test-agents: $(AGENTS)/package.json
	$(Q)tools/install-packages build guest test
	+$(Q)tools/guest-test $(KERNEL) one-cpu $(notdir $(wildcard tests/guest/real_agents*.py)) $(TEST)

# Beside the policies, which every sandbox may read.
.PHONY: install-agents
install: install-agents
install-agents:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cgfence/policies policies/gemini-hook.json
