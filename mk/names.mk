# The libraries of host names. cgfence-gateway links the resolver's and the web gateway's.

RESOLVER_LIBS := -lcares -lldns -ljansson -lidn2
DAEMON_LIBS += -lyaml
UNIT_LIBS += $(RESOLVER_LIBS)
FUZZ_LIBS += $(RESOLVER_LIBS)
