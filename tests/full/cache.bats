#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The kernel cache under strain, on a stand-in for Linux. The quick cases are in tests/host.
load ../guest/helpers
load ../host/fake_linux
load strain

setup() {
	guest_setup
	export XDG_CACHE_HOME=$PWD/cache TMPDIR=$PWD/tmp
	CACHE=$XDG_CACHE_HOME/sect-replay
	mkdir tmp
	fake_linux "$PWD/linux"
	tar -czf linux.tar.gz linux
	fake_patch a.patch fs/a.c 1 2
	VALUE=100
}

teardown() {
	release_disk
}

next_patch() {
	fake_patch b.patch fs/b.c 10 $((++VALUE))
}

no_cache() {
	rm -rf cache
	next_patch
}

# builds VALUE OPTION...: the kernel prints VALUE, and no kernel in the cache is damaged.
builds() {
	run -0 --separate-stderr "$SECT" kernel build --source linux.tar.gz "${@:2}"
	[[ $("$CACHE/kernels/$output/image") == "$1" ]]
	run -0 "$SECT" kernel list
	assert_lacks "$output" damaged
}

builds_right() {
	builds $((VALUE + 1)) --patch b.patch
	[[ ! $(find "$CACHE/work" -mindepth 1) ]]
}

@test "SIGKILL at any moment of a first build" {
	survives no_cache builds_right 0 kernel build --source linux.tar.gz --patch b.patch
	[[ ! $(ls -A tmp) ]]
}

@test "SIGKILL at any moment of a derived build loses no kernel" {
	builds 12 --patch a.patch
	survives next_patch builds_right 0 kernel build --source linux.tar.gz --patch b.patch
	rm linux.log
	builds 12 --patch a.patch
	[[ ! -e linux.log ]]
}

archive_is_whole() {
	cmp out/k.tar.zst whole.tar.zst
}

@test "SIGKILL at any moment of an export, an import or a prune" {
	id=$("$SECT" kernel build --source linux.tar.gz)
	mkdir out
	"$SECT" kernel export "$id" -o whole.tar.zst
	survives true archive_is_whole 0 kernel export "$id" -o out/k.tar.zst
	[[ $(ls -A out) == k.tar.zst ]]
	survives no_cache "builds 11" 0 kernel import whole.tar.zst
	survives "builds 11" true 0 kernel prune --all
	builds 11
}

@test "whichever file of the cache is damaged, the next kernels are right" {
	builds 11
	id=$(ls "$CACHE/kernels")
	for pattern in "kernels/$id/"{image,vmlinux,config,kernel.json,source/fs/b.c} 'memo/*' \
		'store/*' 'sources/*/'{files,linux/fs/a.c} 'trees/*/'{.config,.sect-*,vmlinux} \
		'trees/*/fs/'{main.c,main.o}; do
		for damage in "${DAMAGES[@]}"; do
			echo "$damage $pattern"
			mapfile -t files < <(compgen -G "$CACHE/$pattern")
			((${#files[@]}))
			for file in "${files[@]}"; do
				"$damage" "$file"
			done
			builds 11
			cmp linux/fs/b.c "$CACHE/kernels/$id/source/fs/b.c"
			next_patch
			builds_right
			"$SECT" kernel list --json | jq -r --arg id "$id" '.kernels[].id | select(. != $id)' |
				xargs "$SECT" kernel prune
		done
	done
}

@test "builds and a prune that start together on an empty cache all end well" {
	for value in 20 30 20 40; do
		fake_patch "$value.patch" fs/b.c 10 "$value"
	done
	for value in 20 30 20 40; do
		"$SECT" kernel build --source linux.tar.gz --patch "$value.patch" >>"$value.id" 3>&- &
		pids+=($!)
	done
	"$SECT" kernel prune
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	for value in 20 30 40; do
		[[ $("$CACHE/kernels/$(sort -u "$value.id")/image") == $((value + 1)) ]]
	done
}

@test "a disk that fills up in a build is named, and costs no kernel" {
	make_disk disk
	export XDG_CACHE_HOME=$DISK
	build=(on_disk "$SECT" kernel build --source linux --patch b.patch)
	base=$(on_disk "$SECT" kernel build --source linux)
	next_patch
	leave_free 1000
	run -128 "${build[@]}"
	assert_has "$output" "the disk is too full"

	# Past that check, the compiler shrinks the disk under the build.
	sed -i "s|^fs/%.o: fs/%.c\$|&\n\t@sh '$PWD/shrink'|" linux/Makefile
	for free in 0 4 8 16 32 48 64 80; do
		leave_free 8000000
		next_patch
		echo "mount --options-mode ignore -o remount,size=\$((\$(df -k --output=used '$DISK' |" \
			"tail -n 1) + $free))k '$DISK'" >shrink
		run "${build[@]}"
		echo "with $free KiB: $output"
		((status == 0)) || [[ $status == 128 && $output =~ "No space left"|"is full" ]]
		((free || status))
		leave_free 8000000
		: >shrink
		[[ $(on_disk "$DISK/sect-replay/kernels/$("${build[@]}")/image") == $((VALUE + 1)) ]]
	done
	run -0 on_disk "$SECT" kernel list
	assert_has "$output" "$base"
	assert_lacks "$output" damaged
}
