# The slow tests of deployment and monitoring. Each part makes its target a prerequisite of
# test-fleet, and fleet-packages an order-only prerequisite of its target.

.PHONY: test-fleet fleet-packages
test-fleet: fleet-packages

fleet-packages:
	$(Q)tools/install-packages build guest test fleet
