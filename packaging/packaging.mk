# Installing and packaging. gpucollect finds its library relative to itself, so an install can be moved.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*RELEASE_VERSION "\(.*\)"/\1/p' schema/version.h)
DIST := $(BUILD)/dist
TARBALL := gpucollect-$(VERSION)-linux-$(shell uname -m)
STAGE := $(BUILD)/stage
MANUAL := share/doc/gpucollect
MANUAL_FILES = README.md CHANGELOG.md LICENSE tests/README.md $(shell find docs -type f)
COMPLETIONS := share/bash-completion/completions
# Quoted, since a prefix may have spaces.
ROOT = "$(DESTDIR)$(PREFIX)"
# The Debian packages of the linked libraries whose licence notices we ship. SQLite requires none.
NOTICED := zlib1g-dev libjson-c-dev libiberty-dev uthash-dev libdw-dev
GLIBC_FLOOR := 2.34

.PHONY: install uninstall dist

install: all
	install -D -m 755 -t $(ROOT)/bin $(BUILD)/bin/gpuanalyze $(if $(CUPTI_HEADER),$(BUILD)/bin/gpucollect)
	$(if $(CUPTI_HEADER),install -D -m 644 -t $(ROOT)/lib $(BUILD)/lib/libgpucollect.so)
	install -D -m 644 -t $(ROOT)/share/man/man1 packaging/*.1
	install -D -m 644 packaging/completion.bash $(ROOT)/$(COMPLETIONS)/gpucollect
	ln -sf gpucollect $(ROOT)/$(COMPLETIONS)/gpuanalyze
	install -D -m 644 packaging/completion.zsh $(ROOT)/share/zsh/site-functions/_gpucollect
	@for file in $(MANUAL_FILES); do install -D -m 644 $$file $(ROOT)/$(MANUAL)/$$file || exit; done

uninstall:
	rm -f $(addprefix $(ROOT)/,bin/gpuanalyze bin/gpucollect lib/libgpucollect.so \
	  share/man/man1/gpuanalyze.1 share/man/man1/gpucollect.1 $(COMPLETIONS)/gpuanalyze \
	  $(COMPLETIONS)/gpucollect share/zsh/site-functions/_gpucollect)
	rm -rf $(ROOT)/$(MANUAL)

dist: all
	@[ -n "$(CUPTI_HEADER)" ] || { echo "A package needs gpucollect, and so a CUDA toolkit." >&2; exit 1; }
	@rm -rf $(STAGE) $(DIST) && mkdir -p $(DIST) && install -d $(STAGE) $(STAGE)/DEBIAN
	@$(MAKE) -s install DESTDIR=$(STAGE) PREFIX=/usr
	@strip $(STAGE)/usr/bin/* $(STAGE)/usr/lib/*
	@needed=$$({ echo GLIBC_$(GLIBC_FLOOR); objdump -p $(STAGE)/usr/bin/* $(STAGE)/usr/lib/*; } | \
	  grep -o 'GLIBC_[0-9][0-9.]*' | sort -V | tail -n 1); [ $$needed = GLIBC_$(GLIBC_FLOOR) ] || \
	  { echo "These programs need $$needed. Make the packages on Debian 12 or Ubuntu 22.04." >&2; exit 1; }
	@for package in $(NOTICED); do \
	  install -D -m 644 /usr/share/doc/$$package/copyright $(STAGE)/usr/$(MANUAL)/notices/$${package%-dev} || exit; \
	done
	@install -m 644 LICENSE $(STAGE)/usr/$(MANUAL)/copyright
	tar -C $(STAGE) --owner=0 --group=0 --transform 's/^usr/$(TARBALL)/' -czf $(DIST)/$(TARBALL).tar.gz usr
	@mv $(STAGE)/usr/share/zsh/site-functions $(STAGE)/usr/share/zsh/vendor-completions
	@gzip -9n $(STAGE)/usr/share/man/man1/*
	@sed "s/@VERSION@/$(VERSION)/; s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" packaging/control \
	  >$(STAGE)/DEBIAN/control
	dpkg-deb --root-owner-group -Zxz --build $(STAGE) $(DIST)
