# Turns a tool's --list-options into completions. Set `tool`, and `shell` to bash, zsh or fish.
# A row is: letter, long name, value name (in brackets if the value is optional), help.

function quoted(text) {
	gsub(/'/, "'\"'\"'", text)
	return "'" text "'"
}

function backslashed(text, special,    i, c, result) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		result = result (index(special, c) ? "\\" : "") c
	}
	return result
}

function zsh_option(spelling, value_mark,    action) {
	action = $3 ~ /DIR/ ? "_files -/" : $3 ~ /FILE|PATH/ ? "_files" : " "
	print "\t" quoted("*" spelling value_mark "[" backslashed($4, "\\[]:") "]" \
		(required ? ":" backslashed($3, ":") ":" action : "")) " \\"
}

BEGIN {
	FS = "\t"
	hadoop = tool == "mr-streaming" # whose long options have one dash, and take no "="
	dashes = hadoop ? "-" : "--"
	if (shell == "zsh")
		print "#compdef " tool "\n_arguments -s -S \\"
}

{ required = $3 != "" && $3 !~ /^\[/ }

shell == "bash" { words = words ($1 == "" ? "" : " -" $1) ($2 == "" ? "" : " " dashes $2) }

shell == "zsh" && $1 != "" { zsh_option("-" $1, required ? "+" : "") }
shell == "zsh" && $2 != "" { zsh_option(dashes $2, required && !hadoop ? "=" : "") }

shell == "fish" {
	print "complete -c " tool ($1 == "" ? "" : " -s " $1) \
		($2 == "" ? "" : (hadoop ? " -o " : " -l ") $2) \
		(required ? " -r" : "") " -d '" backslashed($4, "\\'") "'"
}

END {
	if (shell == "zsh")
		print "\t'*:file:_files'"
	if (shell == "bash") {
		name = "_" tool
		gsub(/-/, "_", name)
		print name "() {\n\t[[ $2 == -* ]] || return 0"
		print "\tmapfile -t COMPREPLY < <(compgen -W " quoted(words) " -- \"$2\")\n}"
		print "complete -o default -F " name " " tool
	}
}
