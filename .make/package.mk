# Installing and packaging.

PREFIX ?= /usr/local
DEST = $(DESTDIR)$(PREFIX)
TOOLS := $(notdir $(PROGRAMS) $(SCRIPTS))
PAGES := $(notdir $(wildcard man/*.[1-8]))

# Everything to install is first laid out under $(B), as it will be under PREFIX.
EXECUTABLES := $(TOOLS:%=bin/%)
DATA_FILES := $(SCRIPT_PARTS:$(B)/%=%) include/mrkit_plugin.h share/pkgconfig/mrkit.pc \
	$(foreach page,$(PAGES),share/man/man$(subst .,,$(suffix $(page)))/$(page)) \
	$(TOOLS:%=share/bash-completion/completions/%) $(TOOLS:%=share/zsh/site-functions/_%) \
	$(TOOLS:%=share/fish/vendor_completions.d/%.fish)

.PHONY: install uninstall dist deb

$(B)/include/%: lib/plugin/%
	@install -D -m 644 $< $@

$(B)/share/man/%: $(PAGES:%=man/%)
	@install -D -m 644 man/$(@F) $@

# Relative to the file itself, so that it is right under any PREFIX.
$(B)/share/pkgconfig/mrkit.pc: Makefile
	@mkdir -p $(@D)
	@printf '%s\n' 'includedir=$${pcfiledir}/../../include' '' 'Name: mrkit' \
		'Description: Plugins for the mrkit tools' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir}' >$@

define complete
@mkdir -p $(@D)
@$< --list-options >$@.options
@awk -v shell=$(1) -v tool=$(<F) -f .make/completions.awk $@.options >$@
@rm $@.options
endef
$(B)/share/bash-completion/completions/%: $(B)/bin/% .make/completions.awk
	$(call complete,bash)
$(B)/share/zsh/site-functions/_%: $(B)/bin/% .make/completions.awk
	$(call complete,zsh)
$(B)/share/fish/vendor_completions.d/%.fish: $(B)/bin/% .make/completions.awk
	$(call complete,fish)

# The destination reaches the shell as a variable, so that any character may be in it.
install uninstall: export MRKIT_DEST = $(DEST)

install: $(addprefix $(B)/,$(EXECUTABLES) $(DATA_FILES)) ## install under DESTDIR and PREFIX
	@for file in $(EXECUTABLES); do install -D -m 755 $(B)/$$file "$$MRKIT_DEST/$$file" || exit; done
	@for file in $(DATA_FILES); do install -D -m 644 $(B)/$$file "$$MRKIT_DEST/$$file" || exit; done
	@echo "installed in $$MRKIT_DEST"

uninstall: ## remove what `make install` put there
	@for file in $(EXECUTABLES) $(DATA_FILES); do rm -f "$$MRKIT_DEST/$$file" || exit; done
	@test ! -d "$$MRKIT_DEST/libexec/mrkit" || rmdir "$$MRKIT_DEST/libexec/mrkit"

dist: ## make a source tarball in build/
	@mkdir -p $(B)
	tar -czf $(B)/mrkit-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --exclude=__pycache__ \
		--transform 's,^,mrkit-$(VERSION)/,S' $(wildcard Makefile README.md CHANGELOG.md .clang-* man $(TREE))

deb: ## make a Debian package in build/
	rm -rf $(B)/deb
	$(MAKE) $(SUBMAKE_FLAGS) install DESTDIR=$(B)/deb/debian/mrkit PREFIX=/usr
	.make/deb $(B)/deb $(VERSION)
