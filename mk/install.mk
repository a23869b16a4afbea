# SPDX-License-Identifier: GPL-2.0-or-later
# Installing and packaging. The program holds all that it needs; the rest is for people to read.
PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
INSTALL_DOC = $(INSTALL_ROOT)/share/doc/sect-replay
DOC_FILES = $(wildcard README.md LICENSE docs/*.* docs/*/* trace-format/*.md examples/*.md examples/*/*)
RELEASE := sect-replay-$(VERSION)

.PHONY: install uninstall dist deb
$(B)/sect-replay.1: $(B)/sect-replay $(wildcard packaging/*man* packaging/*.1.in)
	packaging/man.sh $< >$@

install: $(B)/sect-replay $(B)/sect-replay.1
	install -D -m 755 $(B)/sect-replay "$(INSTALL_ROOT)/bin/sect-replay"
	install -D -m 644 $(B)/sect-replay.1 "$(INSTALL_ROOT)/share/man/man1/sect-replay.1"
	install -D -m 644 packaging/completion.bash \
		"$(INSTALL_ROOT)/share/bash-completion/completions/sect-replay"
	@for file in $(DOC_FILES); do install -D -m 644 $$file "$(INSTALL_DOC)/$$file" || exit; done

uninstall:
	rm -f "$(INSTALL_ROOT)/bin/sect-replay" "$(INSTALL_ROOT)/share/man/man1/sect-replay.1" \
		"$(INSTALL_ROOT)/share/bash-completion/completions/sect-replay"
	rm -rf "$(INSTALL_DOC)"

# Of the last commit, and not of the files as they are.
dist:
	@mkdir -p $(B)
	git archive --prefix=$(RELEASE)/ -o $(B)/$(RELEASE).tar.gz HEAD

deb: $(B)/sect-replay $(B)/sect-replay.1
	rm -rf $(B)/deb
	umask 022 && $(MAKE) --no-print-directory install DESTDIR=$(B)/deb PREFIX=/usr
	packaging/deb.sh $(B)/deb $(VERSION) $(B)/sect-replay_$(VERSION)_amd64.deb
