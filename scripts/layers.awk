# SPDX-License-Identifier: GPL-2.0-or-later
# Check that each C file includes only its own folder, and those that lie below it.
BEGIN {
	layers = split("util, vm kbuild symbols syz report, run, analysis, trace, search, blame, " \
		"replay, minimize, render, verify, bisect fit isolate finding, step, gdb fuzz, triage, cli", layer, ", ")
	for (i = 1; i <= layers; i++) {
		n = split(layer[i], folders, " ")
		for (j = 1; j <= n; j++) {
			may_use[folders[j]] = "abi trace-format" below
			ours[folders[j]]
		}
		below = below " " layer[i]
	}
	may_use["syz"] = may_use["syz"] " report"
	may_use["abi"] = may_use["trace-format"] = ""
	may_use["bpf"] = "abi"
	may_use["kernel"] = may_use["executor"] = "abi bpf"
	for (folder in may_use)
		ours[folder]
	ours["sect-replay"]
}

FNR == 1 {
	split(FILENAME, parts, "/")
	own = parts[1] == "sect-replay" ? parts[2] : parts[1]
	checked = own in may_use
	if (parts[1] == "sect-replay" && !checked)
		complain("the folder " own " has no layer in scripts/layers.awk")
}

checked && /^#[ \t]*include "[^"]*\// {
	split($0, quoted, "\"")
	used = quoted[2]
	sub(/^(\.\.\/)+/, "", used)
	sub(/\/.*/, "", used)
	if (used != own && used in ours && !index(" " may_use[own] " ", " " used " "))
		complain(own "/ may not include " quoted[2])
}

function complain(text) {
	print FILENAME ":" FNR ": " text
	failed = 1
}

END {
	exit failed
}
