# The pipeline of each stage, and the settings file that hands them to mr-task.
# shellcheck shell=bash disable=SC2034,SC2154 # the parts of mr-run share their variables

# The holes that mr-task fills in for each task; see lib/job/task.h.
TOOLS=$'\1tools\1' JOB=$'\1job\1' NUMBER=$'\1number\1' SPLIT=$' \1split\1\1records\1'
SMALL=$' \1memory=1\1 \1shared\1' LARGE=$' \1memory=4\1 \1shared\1' OUTPUT=$' -o \1output\1'
# A table that holds every key leaves little to sort. Of 125M, giving it most and not half took a
# fifth off a word count and a third off a sum by key.
LARGEST=$' \1memory=16\1 \1shared\1'

entries=() # of the settings file

# These three set $quoted, as quote does.

# A spec, with the options for user code if it is that. Its tasks may run in another directory.
code_words() {
	local spec=$1
	if [[ $isolate == 1 && $spec == plugin:[^/]* && -f ${spec#plugin:} ]]; then
		spec=plugin:$PWD/${spec#plugin:}
	fi
	if is_user_code "$spec"; then
		quote "$spec" "${settings[@]/#/-D}"
		quoted+=${words[user]-}
	else
		quote "$spec"
	fi
}

# How mapper $1 reads its input.
format_words() {
	quoted=$common_input_words${input_words[$1]}${option[escape]+ --escape}
	[[ ! $key_separator ]] || quoted=${quoted//"$key_separator"/}
}

map_words() {
	format_words "$1"
	local format=$quoted
	code_words "${mappers[$1]}"
	quoted+=$format${words[map-option]-}
}

compose_words() {
	key_separator=''
	if [[ -v option[field-separator] && " ${mappers[*]}" != *' fields:'* && ! -v option[csv] &&
		! -v option[tsv] && ${option[from]-} != [ct]sv ]]; then
		quote "--field-separator=${option[field-separator]}" && key_separator=$quoted
	fi
	quote "${sort_keys[@]/#/-k}" && sort_words=$quoted$key_separator${words[sort-option]-}
	group_words='' partition_words=''
	if [[ -v option[group-key] ]]; then
		quote "${group_keys[@]/#/-k}" && group_words=$quoted$key_separator
		partition_words=$group_words
	fi
	if [[ -v option[partition-key] ]]; then
		quote "${partition_keys[@]/#/-k}" && partition_words=$quoted$key_separator
	fi
	quote ${option[compress-maps]+--compress-output "${option[compress-maps]}"} && stored_words=$quoted
	quote --to "${option[to]-kv}" ${option[compress]+--compress-output "${option[compress]}"}
	result_words=$quoted${option[escape]+ --escape}${words[output-option]-}
}

# The files that a command names, apart from those that it redirects to.
find_named_files() {
	local text=$1 word candidates
	while [[ $text =~ \>+[[:blank:]]*(\"[^\"]*\"|\'[^\']*\'|[^[:space:]\;\|\&\)]+) ]]; do
		text=${text/"${BASH_REMATCH[0]}"/ }
	done
	IFS=$' \t\n;|&()<"\'`=' read -rd '' -a candidates <<<"$text"
	while [[ $text =~ \"([^\"]*)\"|\'([^\']*)\' ]]; do
		candidates+=("${BASH_REMATCH[1]}${BASH_REMATCH[2]}")
		text=${text/"${BASH_REMATCH[0]}"/}
	done
	for word in "${candidates[@]}"; do
		[[ ! -f $word ]] || entries+=("uses=$word")
		if [[ $word == +([a-zA-Z0-9_.+-]) ]] && hash -- "$word" 2>/dev/null; then
			[[ ! ${BASH_CMDS[$word]-} ]] || entries+=("uses=${BASH_CMDS[$word]}")
		fi
	done
}

# Any shipped file may matter to any command, except the reducer's own program, if neither this
# command nor another shipped file mentions it.
is_only_for_reducer() {
	local alias=$1 specs=$2 other others=()
	[[ $reducer == *"$alias"* && $specs != *"${alias%.*}"* && ${#archives[@]} == 0 ]] || return 1
	for other in "${!shipped[@]}"; do
		[[ $other == "$alias" ]] || others+=("$job/files/$other")
	done
	! grep -qrwF -e "${alias%.*}" -- /dev/null "${others[@]}"
}

# add_step STAGE COMMAND SPEC...
add_step() {
	local attempts=${option[attempts]-4} tolerated=${option[tolerate]-0} spec alias user_code=0
	case $1 in
	map) attempts=${attempts%,*} tolerated=${tolerated%,*} ;;
	reduce) attempts=${attempts#*,} tolerated=${tolerated#*,} ;;
	*) attempts=${attempts#*,} tolerated=0 ;;
	esac
	entries+=("stage=$1" "command=$2" "attempts=$attempts" "tolerated_percent=${tolerated%\%}")
	shift 2
	for spec; do
		is_user_code "$spec" || continue
		user_code=1
		find_named_files "${spec#*:}"
	done
	entries+=("user_code=$user_code")
	((user_code)) || return 0
	for spec in "${settings[@]}" "${variables[@]}"; do
		[[ ! -f ${spec#*=} ]] || entries+=("uses=${spec#*=}")
	done
	for alias in "$job"/files/{.[!.],..?,}*; do
		alias=${alias##*/}
		[[ ${shipped[$alias]-} ]] || continue
		is_only_for_reducer "$alias" "$*" || entries+=("uses=${shipped[$alias]}")
	done
}

# Sets $combiner, and $combine_in_map if it can be mr-map's hash table. Keys that tie but differ
# would lose their order there, a partitioner may look at values, and ranges would depend on -S.
# Of user code, only a thread-safe plugin promises that the order of values does not matter.
choose_combiner() {
	local plain=''
	[[ $sort_words$partitioner || -v option[total-order] ]] || plain=1
	combiner=${option[combine]-none} combine_in_map=''
	[[ -v option[combine] || $parts == 0 || ! $plain || $reducer_kind != *combine ]] ||
		combiner=$reducer
	[[ $plain && $combiner == "$reducer" ]] || return 0
	[[ $reducer_kind != built-in* && ($reducer_kind != *threaded || ${words[combine-option]-}) ]] ||
		combine_in_map=1
}

# Each task repeats the keys of the others, and the tools are threaded. So where the splits cannot
# show in the result, as under a built-in or a thread-safe plugin, one machine is fastest with few.
write_splits() {
	local index=$1 list=$job/inputs-$1 i paths=() size='' how=() columns
	for i in "${!inputs[@]}"; do
		((input_mappers[i] == index)) || continue
		[[ $isolate == 0 || ${inputs[i]} == /* ]] && paths+=("${inputs[i]}") || paths+=("$PWD/${inputs[i]}")
	done
	if ((${#paths[@]})); then printf '%s\0' "${paths[@]}"; fi >"$list" || exit 2

	[[ ${mapper_kinds[index]} != *built-in && ! -v option[pack] ]] || how=(--pack)
	[[ ${mapper_kinds[index]} == *user || $launcher || $parts == 0 || -v option[total-order] ||
		-v option[tolerate] || -v option[skip-bad-records] ||
		($combiner != none && ! $combine_in_map) ]] || size=1G
	size=${option[split-size]-$size}
	[[ -v option[split-lines] ]] && how=(--lines "${option[split-lines]}") ||
		how+=(${size:+--size "$size"})
	# A column that is named implies a header, which each split must carry.
	if [[ ${mappers[index]} == fields:* ]]; then
		IFS=:, read -ra columns <<<"${mappers[index]#fields:}"
		for i in "${columns[@]}"; do [[ $i == *([0-9-]) ]] || how+=("--column=$i"); done
	fi
	format_words "$index"
	eval "how+=(${quoted// --offsets/}${words[split-option]-})"
	interruptible "$tools/mr-split" --no-progress "${how[@]}" --files0-from "$list" \
		>"$job/splits-$index" || exit 2

	local first_two
	mapfile -n 2 first_two <"$job/splits-$index"
	((${#first_two[@]} < 2 && index == 0)) || several_maps=1
}

# A lone map that already holds the reducer need not store its output, unless someone will look at
# the stages.
is_one_pipeline() {
	[[ $combine_in_map && $parts == 1 && ${#mappers[@]} == 1 && ! $several_maps && $temporary &&
		! $output && ! -v option[stats] ]]
}

add_map_step() {
	local command reducer_sorts=''
	! is_one_pipeline || [[ $reducer_kind != built-in* ]] || reducer_sorts=' --unsorted'
	map_words "$1"
	command=${TOOLS}mr-map$quoted$SPLIT
	if ((parts == 0)); then
		command+=$LARGE$part_words$OUTPUT
	elif [[ $combine_in_map ]]; then
		code_words "$combiner"
		command+=" --combine$quoted$LARGEST"
	else
		command+=$SMALL
	fi
	[[ $parts == 0 || $reducer_sorts ]] || command+=" | ${TOOLS}mr-sort$sort_words$LARGE"
	if [[ $combiner != none && ! $combine_in_map ]]; then
		code_words "$combiner"
		# Only the same built-in can go on from a built-in's partial states.
		! is_user_code "$combiner" && [[ $combiner != "$reducer" ]] || quoted+=' --combining'
		command+=" | ${TOOLS}mr-reduce$quoted${words[combine-option]-} --to rec$SMALL"
	fi
	if ((parts > 1)) && [[ ! -v option[total-order] ]]; then
		quoted=''
		[[ ! $partitioner ]] || { code_words "$partitioner" && quoted=" --by$quoted"; }
		command+=" | ${TOOLS}mr-partition -r $parts$partition_words$quoted"
		command+=${words[partition-option]-}$LARGE
	fi
	if is_one_pipeline; then
		code_words "$reducer"
		command+=" | ${TOOLS}mr-reduce$reducer_sorts$quoted${words[reduce-option]-}$LARGE$part_words$OUTPUT"
	elif ((parts > 0)); then
		command+=$stored_words$OUTPUT
	fi
	add_step map "$command" "${mappers[$1]}" "$combiner" "$partitioner"
	format_words "$1"
	[[ $quoted == *--from=kv* ]] || quoted+=' --escape'
	entries+=("splits=$job/splits-$1"
		"save_command=${TOOLS}mr-map identity$quoted$SPLIT --to kv$SMALL$OUTPUT")
}

add_total_order_steps() {
	local partition="${TOOLS}mr-partition -r $parts$partition_words${words[partition-option]-}$LARGE"
	add_step sample \
		"$partition --by range --files0-from $JOB/map.list --save-points${OUTPUT# -o}"
	entries+=(tasks=1)
	partition+=" --points $JOB/done/sample-00000/output"
	add_step deal "$partition $JOB/done/map-$NUMBER/output$stored_words$OUTPUT"
}

add_reduce_step() {
	local source=" --files0-from $JOB/$1.list" command
	((parts == 1)) || source+=" --part $NUMBER"
	code_words "$reducer"
	command=${TOOLS}mr-reduce$quoted$group_words${words[reduce-option]-}$LARGE$part_words$OUTPUT
	if [[ $several_maps ]]; then
		add_step reduce "${TOOLS}mr-merge$source$LARGE | $command" "$reducer"
	else
		add_step reduce "$command$source" "$reducer"
	fi
	entries+=("tasks=$parts")
}

# Standard output gets the parts end to end, unless they must be merged or cannot be joined so.
choose_joiner() {
	joiner='' part_words=$result_words
	[[ ! $output && $parts != 1 ]] || return 0
	if ((parts > 1)) && [[ $reducer_kind == built-in* && ! -v option[total-order] ]]; then
		joiner=mr-merge
	elif [[ ${option[to]-} == seq ]]; then
		joiner=mr-cat
	fi
	[[ ! $joiner ]] || part_words=' --to rec'
}

add_steps() {
	local i last=map
	several_maps='' partitioner=''
	((parts < 2)) || partitioner=${option[partitioner]-}
	choose_combiner
	choose_joiner
	for i in "${!mappers[@]}"; do
		write_splits "$i"
		add_map_step "$i"
	done
	if ((parts > 1)) && [[ -v option[total-order] ]]; then
		add_total_order_steps
		last=deal
	fi
	if ((parts > 0)) && ! is_one_pipeline; then
		add_reduce_step "$last"
		last=reduce
	fi
	[[ $joiner ]] || return 0
	add_step merge "$TOOLS$joiner --files0-from $JOB/$last.list$LARGE$result_words$OUTPUT"
	entries+=(tasks=1)
}

write_settings() {
	local -A suffix_of=([gzip]=.gz [zstd]=.zst [lz4]=.lz4 [bzip2]=.bz2 [zlib]=.deflate)
	local suffix='' speculate=${launcher:+1} progress=1 path timeout=${option[timeout]-0}
	[[ ${option[to]-} == @(rec|seq|mapfile) ]] || suffix=${suffix_of[${option[compress]:-none}]-}
	[[ ! -v option[speculate] ]] || speculate=1
	[[ ! -v option[no-speculate] ]] || speculate=0
	[[ ! -v option[no-progress] ]] || progress=0
	[[ $timeout == *.* ]] && timeout+=00 || timeout+=.000
	[[ $timeout =~ (.*)\.(...) ]] && timeout=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
	entries=(
		"name=$name" "id=local$$_0001" "caller_directory=$PWD" "tool_directory=$tools"
		"output=$output" "suffix=${option[suffix]-$suffix}" "force=${option[force]+1}"
		"lazy=${option[lazy-output]+1}" "temporary=$temporary" "isolate=$isolate" "parts=$parts"
		"launcher=$launcher" "speculate=$speculate" "progress=$progress" "slots=$slots" "cpus=$cpus"
		"memory_bytes=$memory_bytes" "task_memory_bytes=$task_memory_bytes" "timeout_ms=$timeout"
		"skip_records=${option[skip-bad-records]-}" "debug_script=${option[debug-script]-}"
		"niceness=$((niceness ? niceness + 20 : 0))" "${variables[@]/#/variable=}"
	)
	for path in "${local_directories[@]}"; do
		[[ $path == /* ]] || path=$PWD/$path
		entries+=("local_directory=$path")
	done
	add_steps
	printf '%s\0' "${entries[@]}" >"$job/settings" || exit 2
}
