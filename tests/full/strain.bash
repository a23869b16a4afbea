# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that kill commands, fill disks and damage caches. Load helpers and fake_linux first.
# SECT_TEST_KILLS is how often each command is killed, and SECT_TEST_SEED chooses the moments.

# own_cache DIR KERNEL...: from now on the cache is DIR, with copies of these kernels.
own_cache() {
	local from=${XDG_CACHE_HOME:-$HOME/.cache}/sect-replay/kernels to=$1/sect-replay/kernels id
	mkdir -p "$to"
	for id in "${@:2}"; do
		mkdir "$to/$id"
		cp -a "$from/$id"/{kernel.json,config,image,vmlinux,source} "$to/$id"
	done
	export XDG_CACHE_HOME=$1
}

now_ms() {
	echo $((${EPOCHREALTIME//[.,]/} / 1000))
}

session_is_over() {
	! pgrep --session "$1" --runstates D,R,S,T,t >/dev/null
}

# kill_within MS COMMAND...: at a random moment. Nothing that it started may outlive it.
kill_within() {
	local ms=$((RANDOM * $1 / 32768)) pid
	setsid "${@:2}" >killed.log 2>&1 </dev/null 3>&- &
	pid=$!
	sleep "$((ms / 1000)).$(printf %03d $((ms % 1000)))"
	if kill -KILL "$pid" 2>/dev/null; then
		KILLED=$((KILLED + 1))
		echo "killed after $ms of $1 ms: ${*:2}"
	fi
	wait "$pid" 2>/dev/null || true
	wait_until session_is_over "$pid" && return
	ps -f --sid "$pid" >&2
	return 1
}

# survives PREPARE CHECK STATUS ARGUMENT...
# A whole run of sect-replay shows how long it takes. Then it is killed at random moments, each time
# after the command PREPARE and before CHECK. The last is followed by a whole run, left in $output.
survives() {
	local prepare=$1 check=$2 expected=$3 start took try
	shift 3
	RANDOM=${SECT_TEST_SEED:-1} KILLED=0
	$prepare
	start=$(now_ms)
	run "-$expected" "$SECT" "$@"
	took=$(($(now_ms) - start))
	for ((try = 0; KILLED < ${SECT_TEST_KILLS:-10}; try++)); do
		((try < 200))
		$prepare
		kill_within "$took" "$SECT" "$@"
		$check
	done
	run "-$expected" --separate-stderr "$SECT" "$@"
}

# Mount a file system of 8 GiB on the new folder $1, for the commands that `on_disk` runs. It lasts
# until release_disk.
make_disk() {
	mkdir "$1"
	unshare -rm true || skip "this machine allows no private mounts"
	# shellcheck disable=SC2016 # the inner shell's argument
	unshare -rm sh -c 'mount -t tmpfs -o size=8g disk "$0" && : >mounted && exec sleep 3600' \
		"$1" 3>&- &
	DISK_HOLDER=$! DISK=$PWD/$1
	wait_until test -e mounted
}

on_disk() {
	nsenter --target "$DISK_HOLDER" --user --mount --preserve-credentials --wd="$PWD" \
		env -C "$PWD" "$@"
}

# leave_free KIB
leave_free() {
	local used
	used=$(on_disk df -k --output=used "$DISK" | tail -n 1)
	on_disk mount --options-mode ignore -o "remount,size=$((used + $1))k" "$DISK"
}

release_disk() {
	[[ -z ${DISK_HOLDER-} ]] || kill "$DISK_HOLDER"
}

# The ways in which a file goes bad. Each takes its path.
# shellcheck disable=SC2034
DAMAGES=(cut_in_half overwrite_middle rm)

cut_in_half() {
	chmod u+w "$1"
	truncate -s $(($(stat -c %s "$1") / 2)) "$1"
}

overwrite_middle() {
	local size
	size=$(stat -c %s "$1")
	chmod u+w "$1"
	yes X | head -c $((size / 2 < 4194304 ? size / 2 : 4194304)) |
		dd of="$1" bs=64k seek=$((size / 4)) oflag=seek_bytes conv=notrunc status=none
}

# stand_in_history DIR KERNEL...: a git tree whose commits "build" these cached kernels, in this
# order, by copying them. Of their source it has security/keys.
stand_in_history() {
	local dir=$1 id kernel
	fake_linux "$dir"
	fake_git -C "$dir" init -q
	# shellcheck disable=SC2016 # these are make's variables
	sed -i 's|@/usr/bin/gcc -Wl,--build-id .*|@cp "$$(cat fs/kernel)/vmlinux" $@|' "$dir/Makefile"
	cat >>"$dir/Makefile" <<'MAKE'
vmlinux: fs/kernel .keys.o.cmd
.keys.o.cmd:
	@printf '  %s\n' security/keys/*.[ch] >$@
MAKE
	mkdir -p "$dir/security"
	for id in "${@:2}"; do
		kernel=${XDG_CACHE_HOME:-$HOME/.cache}/sect-replay/kernels/$id
		echo "$kernel" >"$dir/fs/kernel"
		cp -r --no-preserve=mode "$kernel/source/security/keys" "$dir/security"
		fake_git -C "$dir" add .
		fake_git -C "$dir" commit -q --allow-empty -m "Kernel $id"
	done
}
