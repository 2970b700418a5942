# Debian's real engines in a guest. Slow, so `make test` has only one short case.

CONTAINER_TOOLS := build/packages/containers

$(CONTAINER_TOOLS):
	$(Q)micromamba create -y -q -p $@ -c conda-forge docker-cli docker-compose
	$(Q)npm install --silent --prefix $@/node testcontainers@10 @devcontainers/cli

.PHONY: test-containers
test-containers:
	$(Q)tools/install-packages build guest test docker containers
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS) $(CONTAINER_TOOLS) build/agents/package.json
	+$(Q)export GUEST_TIMEOUT=$${GUEST_TIMEOUT:-5400}; \
		KERNELS=oldest tools/guest-suite one-cpu real_containers.py $(TEST) && \
		KERNELS=newest tools/guest-suite under-systemd real_containers.py $(TEST)
