# Installing and packaging.

PREFIX ?= /usr/local
INSTALLATION = $(B) $(VERSION) "$$MRKIT_DEST" $(notdir $(PROGRAMS) $(SCRIPTS))

.PHONY: install uninstall dist deb

# The destination reaches the shell as a variable, so that any character may be in it.
install uninstall: export MRKIT_DEST = $(DESTDIR)$(PREFIX)

install: all ## install under DESTDIR and PREFIX
	@.make/install put $(INSTALLATION)
	@echo "installed in $$MRKIT_DEST"

uninstall: ## remove what `make install` put there
	@.make/install remove $(INSTALLATION)

dist: ## make a source tarball in build/
	@mkdir -p $(B)
	tar -czf $(B)/mrkit-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --exclude=__pycache__ \
		--transform 's,^,mrkit-$(VERSION)/,S' $(wildcard Makefile README.md .clang-* man $(TREE))

deb: ## make a Debian package in build/
	rm -rf $(B)/deb
	$(MAKE) $(SUBMAKE_FLAGS) install DESTDIR=$(B)/deb/debian/mrkit PREFIX=/usr
	.make/deb $(B)/deb $(VERSION)
