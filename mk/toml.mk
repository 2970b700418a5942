# The helper through which `import` and `init` read TOML.

$(BUILD)/cgfence-toml: userspace/toml/main.cpp
	$(call say,CXX,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CXX) -std=c++17 -Wall -Wextra $(FATAL_WARNINGS) $(CPPFLAGS) $(CXXFLAGS) $(LDFLAGS) \
		-DTOML_HEADER_ONLY=0 -DTOML_SHARED_LIB=1 $< -ltomlplusplus -o $@

.PHONY: install-toml uninstall-toml
all unit coverage: | $(BUILD)/cgfence-toml
install: install-toml
uninstall: uninstall-toml

install-toml: $(BUILD)/cgfence-toml
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/libexec/cgfence $<

uninstall-toml:
	rm -rf $(DESTDIR)$(PREFIX)/libexec/cgfence
