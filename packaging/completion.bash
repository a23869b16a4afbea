# SPDX-License-Identifier: GPL-2.0-or-later
# Bash completion for sect-replay. Commands, actions and options are read from --help.

# The first words of the indented lines under the heading $1.
_sect_replay_section() {
	sed -n "/^$1:\$/,/^\$/s/^  \([a-z][a-z-]*\).*/\1/p"
}

_sect_replay_kernels() {
	"$1" kernel list 2>/dev/null | grep -oE '^[0-9a-f]{16}'
}

_sect_replay() {
	local program=${COMP_WORDS[0]/#\~\//$HOME/} command=${COMP_WORDS[1]}
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=

	# Bash splits --option=value into three words.
	if [[ $word == = ]]; then
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	fi

	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		choices="$("$program" --help | _sect_replay_section Commands) --help --version"
	elif [[ $word == -* ]]; then
		choices=$("$program" "$command" --help 2>/dev/null |
			sed -nE 's/^  (-., )?(--[a-z][a-z0-9-]*).*/\2/p')
	elif [[ $before == --kernel || $command\ $before =~ ^kernel\ (show|prune|export)$ ]]; then
		choices=$(_sect_replay_kernels "$program")
	elif [[ $before == --policy ]]; then
		choices="conflict rw rp pct pos none"
	elif ((COMP_CWORD == 2)); then
		choices=$("$program" "$command" --help 2>/dev/null | _sect_replay_section Actions)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _sect_replay sect-replay
