# SPDX-License-Identifier: GPL-2.0-or-later
# A stand-in for Linux that builds in a second, to test what surrounds a kernel build.

# Give each row of kernel/insertions its place under the current folder.
fake_anchors() {
	local kind files anchor file
	while IFS=$'\t' read -r kind files anchor _; do
		[[ $files && $kind != \#* && $kind != or\ * ]] || continue
		file=${files%%|*}
		mkdir -p "${file%/*}"
		[[ -e $file ]] || printf '#include <linux/kernel.h>\n\n' >"$file"
		case $kind in
		before) printf '\t%s\n' "$anchor" ;;
		body) printf 'void %s(void)\n{\n}\n' "${anchor%%,*}" ;;
		esac >>"$file"
	done <"$1"
}

# fake_linux DIR [RELEASE]: its vmlinux is a host program that prints a() + b(). While DIR.hold
# exists, a build stops at b.o, with that file half made. DIR.log lists what was compiled.
fake_linux() {
	local dir=$1 release=${2:-6.12} top
	top=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
	mkdir -p "$dir"/{fs,scripts/gdb/linux}
	(
		cd "$dir" || exit
		fake_anchors "$top/kernel/insertions"
		[[ $release == 5.* ]] || install -D /dev/null include/linux/sched/ext.h
		printf '%s\n' '.*' '*.o' '/vmlinux' '/include/config/' '!.gitignore' >.gitignore
		printf 'config %s\n' KASAN DEBUG_INFO_BTF >Kconfig
		printf 'int a(void)\n{\n\treturn 1;\n}\n' >fs/a.c
		printf 'int b(void)\n{\n\treturn 10;\n}\n' >fs/b.c
		printf '#include <stdio.h>\nint a(void), b(void);\n%s\n' \
			'int main(void) { printf("%d\n", a() + b()); }' >fs/main.c
		touch scripts/gdb/vmlinux-gdb.py scripts/gdb/linux/__init__.py
		printf 'VERSION = %s\nPATCHLEVEL = %s\nOUTSIDE = %s\n' "${release%.*}" "${release#*.}" "$dir" >Makefile
		cat >>Makefile <<'MAKE'
MAKEFLAGS += -r
vmlinux: $(patsubst %.c,%.o,$(wildcard fs/a*.c)) fs/b.o fs/main.o
	@mkdir -p include/config && echo $(VERSION).$(PATCHLEVEL).0 >include/config/kernel.release
	@/usr/bin/gcc -Wl,--build-id -o $@ $(filter %.o,$^)
	@echo >.vmlinux.cmd
fs/%.o: fs/%.c
	@echo '  CC      $@' && echo $< >>"$(OUTSIDE).log"
	@if [ $* = b -a -e "$(OUTSIDE).hold" ]; then echo half >$@; \
		sh -c 'echo $$$$ >"$$0"; exec sleep 600' "$(OUTSIDE).held"; fi
	@/usr/bin/gcc -c -o $@ $<
	@printf '\nsource_$@ := $<\n$$(deps_$@):\n' >fs/.$*.o.cmd
# As in Kbuild, what has no .cmd file is made again.
$(foreach x,vmlinux fs/a.o fs/b.o fs/main.o, \
	$(eval $x: $(if $(wildcard $(dir $x).$(notdir $x).cmd),,always)))
always:
tinyconfig:
	@echo '# CONFIG_NET is not set' >.config
olddefconfig:
	@sed -i '/CONFIG_NO_SUCH/d' .config
	@if grep -q CONFIG_ANTI_KASAN=y .config; then sed -i '/CONFIG_KASAN=/d' .config; fi
scripts_gdb:
	@ln -fsn $(CURDIR)/scripts/gdb/vmlinux-gdb.py
MAKE
	)
}

# fake_patch FILE PATH OLD NEW: a patch that changes the line "return OLD;" in a.c or b.c.
fake_patch() {
	printf -- '--- a/%s\n+++ b/%s\n@@ -2,3 +2,3 @@\n {\n-\treturn %s;\n+\treturn %s;\n }\n' \
		"$2" "$2" "$3" "$4" >"$1"
}

fake_git() {
	git -c user.name=Tester -c user.email=tester@example.org -c init.defaultBranch=main "$@"
}

# wait_until COMMAND...
wait_until() {
	local try
	for ((try = 0; try < 600; try++)); do
		"$@" && return
		sleep 0.05
	done
	return 1
}
