# Tests of cgfence-signer with the real OpenSSH, GnuPG and git.

SIGNER_FLAVOUR ?= sanitize

.PHONY: signer-test
signer-test: $(addprefix $(BUILD)/$(SIGNER_FLAVOUR)/,cgfence-signer cgfence-gpg)
	$(Q)cd tests/signer && PROGRAMS=$(abspath $(<D)) /usr/bin/python3 -B -m pytest -q $(TEST)
