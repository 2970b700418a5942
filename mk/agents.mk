# The real agents, installed from npm, against a scripted model. Slow, so not part of `make test`.

# The tests look for them here, whatever BUILD is.
AGENTS := build/agents

$(AGENTS)/package.json: mk/agents.mk
	$(Q)mkdir -p $(@D)
	npm install --no-audit --no-fund --prefix $(@D) @anthropic-ai/claude-code @openai/codex \
		@google/gemini-cli

.PHONY: test-agents
test-agents: $(AGENTS)/package.json
	$(Q)tools/install-packages build guest test
	+$(Q)tools/guest-test $(KERNEL) stock real_agents.py $(TEST)
