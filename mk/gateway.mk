# The web gateway's libraries, and its tests on loopback with real clients and servers.

GATEWAY_LIBS := -levent_core -lssl -lcrypto -lhttp_parser -lz
UNIT_LIBS += $(GATEWAY_LIBS)
FUZZ_LIBS += $(GATEWAY_LIBS)
