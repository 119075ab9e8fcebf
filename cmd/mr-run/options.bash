# mr-run's command line. One table drives parsing, --help and --list-options.
# shellcheck shell=bash disable=SC2034,SC2154 # the parts of mr-run share their variables

# LETTER|NAME|VALUE|HELP, or a heading. A value in brackets is optional.
option_table=(
	'The job'
	'|map|MAPPER|map the inputs that follow with this (identity)'
	'|reduce|REDUCER|reduce with this (identity)'
	'|combine|REDUCER|reduce within each map task too, or none'
	'r|parts|N|run N reduce tasks (1); with 0, only map'
	'k|key|KEY|sort on these fields of the key'
	'|group-key|KEY|group on these, the first of the sort keys'
	'|partition-key|KEY|partition on these (the group key)'
	'|partitioner|METHOD|partition as mr-partition --by METHOD does'
	'|total-order||give each part a range of keys'
	'Input'
	'|from|FORMAT|read this format'
	'|csv||read CSV'
	'|tsv||read TSV'
	'|header|[N]|tables start with N header rows (1)'
	'|comments|PREFIX|lines that start so are comments'
	'|no-detect||take compressed and binary files as text'
	'z|zero-terminated||lines end with NUL'
	'|offsets||make the byte offset of each line its key'
	't|field-separator|CHAR|the separator of a table, or else of a key'
	'|files0-from|FILE|also read the inputs that FILE names'
	'|split-size|SIZE|give each map task about this much'
	'|split-lines|N|give each map task N lines'
	"|pack||let small files share a task of one's own mapper"
	'Output'
	'o|output|DIR|write parts to DIR, not to standard output'
	"|force||replace an earlier job's output"
	'|to|FORMAT|write this format (kv)'
	'|escape||kv has backslash escapes'
	'|compress|CODEC|compress the result'
	'|compress-maps|CODEC|compress the output of the maps'
	'|suffix|TEXT|end the names of the parts with TEXT'
	'|lazy-output||leave out empty parts'
	'User code'
	'D|define|NAME=VALUE|pass a setting to commands and plugins'
	'|settings|FILE|read settings from FILE, one on each line'
	'|env|NAME=VALUE|set a variable in every task'
	'|accept-status|LIST|take these exit statuses as success'
	'|framing|KIND|exchange records as text, key, value or raw'
	'|exec-separator|TEXT|what stands between key and value (tab)'
	'|key-fields|N|the first N fields that it writes are the key'
	'|file|FILE|ship FILE, or FILE#NAME, to each task'
	'|archive|FILE|ship an archive, unpacked'
	'|isolate||run each attempt in a directory of its own'
	'|split-option|WORD|pass WORD to mr-split'
	'|map-option|WORD|pass WORD to mr-map'
	'|sort-option|WORD|pass WORD to mr-sort'
	"|combine-option|WORD|pass WORD to the combiner's mr-reduce"
	'|partition-option|WORD|pass WORD to mr-partition'
	'|reduce-option|WORD|pass WORD to mr-reduce'
	'|output-option|WORD|pass WORD to the tool that writes the result'
	'Resources'
	'j|parallel|N|use N CPUs, or N slots of a cluster'
	'S|buffer-size|SIZE|divide SIZE of memory among the tasks'
	'T|temporary-directory|DIR|spill to DIR; several are used in turn'
	'|task-memory|SIZE|limit the data of every process of a task'
	'|name|TEXT|call the job this'
	'|priority|LEVEL|very-low, low, normal, high or very-high'
	'Failures'
	'|attempts|N|try each task up to N times (4)'
	'|tolerate|PERCENT|succeed although so many tasks fail'
	'|debug-script|COMMAND|run this when a task has failed'
	'|timeout|SECONDS|end an attempt that stalls for so long'
	'|skip-bad-records|N|skip up to N records that crash a map task'
	'|speculate||start a second attempt of a straggler'
	'|no-speculate||do not, even on a cluster'
	'|work|DIR|use DIR as the job directory, and keep it'
	'|resume|[DIR]|reuse the finished tasks of the job directory'
	'|notify|COMMAND|run this when the job ends'
	'Clusters'
	'|slurm||run the tasks as Slurm job steps'
	'|slurm-option|WORD|pass WORD to salloc'
	'|launcher|PREFIX|start each attempt through this command'
	'General'
	'n|dry-run||print the tasks as pipelines, and stop'
	'|makefile|DIR|write the plan to DIR, for make, and stop'
	'|stats||print counters on standard error'
	'|no-progress||show no progress'
	'|help||print this help'
	'|version||print the version'
)

declare -A option=() # the last value of each option given
declare -A words=()  # all the values of each, as shell text
declare -A long_name=() takes_value=()
mappers=() inputs=()
input_mappers=() # for each input, the index of its mapper
input_places=()  # for each input that was an operand, its index in replay
input_words=()   # for each mapper, its own input options, as shell text
common_input_words='' sort_keys=() group_keys=() partition_keys=()
settings=() variables=() files=() archives=() local_directories=() slurm_options=()
replay=() # the arguments, for the command that resumes the job

# Sets $quoted to the arguments as shell text, with a space before each. No control character is
# left in it, so that users' text cannot be taken for a hole in a command's template.
quote() {
	local word
	quoted=''
	for word; do
		if [[ $word == *[[:cntrl:]]* ]]; then
			printf -v word %q "$word"
		elif [[ ! $word || $word == *[^a-zA-Z0-9_+./:,@=-]* ]]; then
			word="'${word//\'/\'\\\'\'}'"
		fi
		quoted+=" $word"
	done
}

print_help() {
	local row letter name value help
	echo 'Usage: mr-run [OPTION]... [FILE|DIR]...'
	echo 'Run a MapReduce job on every core, or on a cluster.'
	for row in "${option_table[@]}"; do
		IFS='|' read -r letter name value help <<<"$row"
		[[ $value != \[* ]] && value=${value:+=$value} || value="[=${value#\[}"
		if [[ $name ]]; then
			printf '  %3s %-25s %s\n' "${letter:+-$letter,}" "--$name$value" "$help"
		else
			printf '\n%s:\n' "$row"
		fi
	done
	printf "\nSee 'man mr-run' for more.\n"
}

list_options() {
	local row
	for row in "${option_table[@]}"; do
		[[ $row != *\|* ]] || printf '%s\n' "${row//|/$'\t'}"
	done
}

add_input() {
	[[ $1 == -?* ]] && inputs+=("./$1") || inputs+=("$1")
	input_mappers+=($((${#mappers[@]} > 0 ? ${#mappers[@]} - 1 : 0)))
}

add_operand() {
	add_input "$1"
	input_places[${#inputs[@]} - 1]=${#replay[@]}
	replay+=("${inputs[-1]}")
}

# A pipe cannot be read again by a job that resumes, so its names become operands.
add_listed_inputs() {
	local list=$1 names path add=add_input
	[[ $list != - ]] || list=/dev/stdin
	if [[ -d $list ]] || ! mapfile -d '' names 2>/dev/null <"$list"; then
		problem "cannot read the list of inputs $list"
		return
	fi
	if [[ ! -f $list || $list == /dev/* ]]; then
		add=add_operand
		replay[-1]=--files0-from=/dev/null
	fi
	for path in "${names[@]}"; do "$add" "$path"; done
}

take_option() {
	local name=$1 value=$2 word=--$1
	[[ ! ${takes_value[$name]-} || (! $value && ${takes_value[$name]} == ::) ]] || word+="=$value"
	[[ $name == @(resume|work|makefile) ]] || replay+=("$word")
	if [[ ! $value && ${takes_value[$name]-} == : ]]; then
		replay[-1]=--$name
		replay+=('')
	fi
	option[$name]=$value
	case $name in
	map) mappers+=("$value") input_words+=('') ;;
	from | csv | tsv | header | comments | no-detect | zero-terminated | offsets | field-separator)
		quote "$word"
		if ((${#mappers[@]})); then input_words[-1]+=$quoted; else common_input_words+=$quoted; fi
		;;
	files0-from) add_listed_inputs "$value" ;;
	key) sort_keys+=("$value") ;;
	group-key) group_keys+=("$value") ;;
	partition-key) partition_keys+=("$value") ;;
	define) settings+=("$value") ;;
	env) variables+=("$value") ;;
	file) files+=("$value") ;;
	archive) archives+=("$value") ;;
	temporary-directory) local_directories+=("$value") ;;
	slurm-option) slurm_options+=("$value") ;;
	*-option) quote "$value" && words[$name]+=$quoted ;;
	accept-status | framing | exec-separator | key-fields) quote "$word" && words[user]+=$quoted ;;
	speculate) unset 'option[no-speculate]' ;;
	no-speculate) unset 'option[speculate]' ;;
	help) print_help && exit 0 || exit 2 ;;
	version) echo "mr-run (mrkit) $version" && exit 0 || exit 2 ;;
	list-options) list_options && exit 0 || exit 2 ;;
	esac
}

parse_options() {
	local row letter name colons short=- long=list-options text parsed i
	for row in "${option_table[@]}"; do
		# Not a regular expression, which bash would compile again for each row.
		case $row in
		*'||'*) colons='' ;;
		*'|['*) colons=:: ;;
		*'|'*) colons=: ;;
		*) continue ;;
		esac
		letter=${row%%|*} name=${row#*|} name=${name%%|*}
		takes_value[$name]=$colons long+=,$name$colons
		[[ ! $letter ]] || long_name[-$letter]=$name short+=$letter$colons
	done
	# getopt prints its own complaints, and goes on. The - keeps operands in their places.
	text=$(
		unset POSIXLY_CORRECT GETOPT_COMPATIBLE
		exec getopt --name mr-run --options "$short" --longoptions "$long" -- "$@"
	) || problems=1
	eval "parsed=($text)"

	for ((i = 0; i < ${#parsed[@]}; i++)); do
		name=${parsed[i]}
		[[ $name != -- ]] || break
		if [[ $name != -?* ]]; then
			add_operand "$name"
			continue
		fi
		name=${long_name[$name]-${name#--}}
		if [[ ${takes_value[$name]-} ]]; then
			take_option "$name" "${parsed[++i]}"
		else
			take_option "$name" ''
		fi
	done
	for name in "${parsed[@]:i+1}"; do add_operand "$name"; done
	((${#mappers[@]})) || mappers=(identity) input_words=('')
	[[ ${#inputs[@]} != 0 || -v option[files0-from] ]] || add_operand -
}
