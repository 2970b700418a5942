# Tests that need a newer git than Debian 12's: make test-new-git NEW_GIT=/path/to/git

NEW_GIT_LEAST := 2.48
# Cgfence runs no git from /tmp, and a guest sees none there, so the tests use a copy.
NEW_GIT_COPY := $(BUILD)/new-git

# The ordinary tests that run again in each format of refs, and those for reftable alone.
IN_BOTH_FORMATS := $(patsubst %,tests/unit/cgfence/copy/%_test,commits make worktrees)
IN_REFTABLE := $(basename $(wildcard tests/new-git/*_test.c))
# Named so that pytest collects them only when it is told to.
NEW_GIT_GUEST_TESTS := $(notdir $(wildcard tests/guest/new_git_*.py))

# with_new_git FORMAT,TESTS
with_new_git = set -e; for test in $(2:%=$(BUILD)/sanitize/%); do echo "$$test ($(1))"; \
	PATH="$(abspath $(NEW_GIT_COPY))/bin:$$PATH" TEST_REF_FORMAT=$(1) "$$test"; done

.PHONY: new-git install-new-git test-new-git test-new-git-unit test-new-git-guest
new-git:
	$(Q)version=$$('$(NEW_GIT)' --version 2>/dev/null | sed -n 's/^git version //p'); \
	printf '%s\n' $(NEW_GIT_LEAST) "$$version" | sort -CV || { \
		echo "These tests need NEW_GIT=/path/to/git, of version $(NEW_GIT_LEAST) or newer." \
			"'$(NEW_GIT)' is $${version:-no git}." >&2; exit 1; }
	$(Q)rm -rf $(NEW_GIT_COPY) && mkdir -p $(addprefix $(NEW_GIT_COPY)/,bin lib libexec)
	$(Q)cp -L "$$(command -v '$(NEW_GIT)')" $(NEW_GIT_COPY)/bin/git
	$(Q)cp -RP "$$('$(NEW_GIT)' --exec-path)" $(NEW_GIT_COPY)/libexec/git-core
	$(Q)ldd "$$(command -v '$(NEW_GIT)')" | awk '$$3 ~ /^\// && $$3 !~ /^(\/usr)?\/lib/ { print $$3 }' | \
		xargs -r cp -L -t $(NEW_GIT_COPY)/lib

install-new-git: install-tests
	cp -RP $(NEW_GIT_COPY) $(DESTDIR)$(PREFIX)

test-new-git-unit: new-git $(addprefix $(BUILD)/sanitize/,$(IN_BOTH_FORMATS) $(IN_REFTABLE))
	$(Q)$(call with_new_git,files,$(IN_BOTH_FORMATS))
	$(Q)$(call with_new_git,reftable,$(IN_BOTH_FORMATS) $(IN_REFTABLE))

test-new-git-guest: new-git
	+$(Q)GUEST_INSTALL=install-new-git \
		tools/guest-test $(KERNEL) one-cpu $(or $(TEST),$(NEW_GIT_GUEST_TESTS))

test-new-git: test-new-git-unit test-new-git-guest
