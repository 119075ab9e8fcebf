# Everything that can be known to be wrong with a job before it starts, and the defaults.
# The tools judge their own options: nothing here knows a format, a codec or a built-in.
# shellcheck shell=bash disable=SC2034,SC2154 # the parts of mr-run share their variables

problems=0
mapper_kinds=()
declare -A shipped=() # the path of each shipped file and archive, by its name in a task

problem() {
	printf 'mr-run: %s\n' "$1" >&2
	problems=1
}

# ask TOOL WORDS: sets $answer to what the tool prints, given WORDS as shell text.
ask() {
	answer=$(eval "exec \"\$tools/$1\" $2" 2>&1 </dev/null) && return
	local message=${answer#*"$1: "}
	problem "${message%$'\n'Try *}"
	return 1
}

check_pattern() {
	[[ ! -v option[$1] || ${option[$1]} =~ ^($2)$ ]] && return
	problem "--$1: '${option[$1]}' is not $3"
	unset "option[$1]"
}

check_values() {
	local positive='[1-9][0-9]{0,8}' percent='100|[1-9]?[0-9]' entry
	check_pattern parts '0|[1-9][0-9]{0,5}|1000000' 'a number from 0 to 1000000'
	check_pattern parallel "$positive" 'a positive number'
	check_pattern split-lines "$positive" 'a positive number'
	check_pattern skip-bad-records '0|[1-9][0-9]{0,3}' 'a number from 0 to 9999'
	check_pattern attempts "$positive(,$positive)?" 'a positive number, or two'
	check_pattern tolerate "($percent)%?(,($percent)%?)?" 'a whole percentage, or two'
	check_pattern timeout '[0-9]{1,9}(\.[0-9]+)?' 'a number of seconds'
	check_pattern priority 'very-low|low|normal|high|very-high' \
		'very-low, low, normal, high or very-high'
	check_pattern suffix '[^/]*' 'free of slashes'
	for entry in output work makefile launcher; do check_pattern "$entry" '.+' 'a name'; done
	for entry in "${variables[@]}"; do
		[[ $entry =~ ^[^=\ ]+= ]] || problem "--env: '$entry' is not NAME=VALUE"
	done
}

conflict() {
	[[ ! -v option[$1] || ! -v option[$2] ]] || problem "--$1 and --$2 cannot be used together"
}

check_conflicts() {
	local name
	conflict slurm launcher
	conflict total-order partitioner
	conflict split-size split-lines
	conflict work makefile
	for name in force lazy-output suffix; do
		[[ ! -v option[$name] || -v option[output] ]] || problem "--$name needs -o DIR"
	done
	[[ ${option[to]-} != mapfile || -v option[output] ]] || problem '--to mapfile needs -o DIR'
	((parts == 0)) || return 0
	for name in reduce combine key group-key partition-key partitioner total-order; do
		[[ ${option[$name]-none} == none ]] || problem "--$name means nothing with -r 0"
	done
}

check_inputs() {
	local path i has_input=()
	for i in "${!inputs[@]}"; do
		path=${inputs[i]} has_input[input_mappers[i]]=1
		if [[ $path == - || -r $path ]]; then
			continue
		elif [[ -e $path ]]; then
			problem "$path: Permission denied"
		else
			problem "$path: No such file or directory"
		fi
	done
	((${#mappers[@]} > 1)) || return 0
	for i in "${!mappers[@]}"; do
		[[ ${has_input[i]-} ]] || problem "no input follows --map ${mappers[i]}"
	done
}

# Sets $path and $alias from PATH or PATH#NAME.
parse_shipment() {
	path=$1
	[[ -e $1 || $1 != *#* ]] || path=${1%#*}
	alias=${path%%+(/)} alias=${alias##*/}
	[[ $path == "$1" ]] || alias=${1##*#}
}

check_shipments() {
	local entry path alias
	for entry in "${files[@]}" "${archives[@]}"; do
		parse_shipment "$entry"
		if [[ ! -r $path ]]; then
			problem "cannot read $path, which is to be shipped"
		elif [[ $alias == @(|.|..|*/*) ]]; then
			problem "cannot ship $path as '$alias': add #NAME with a plain name"
		elif [[ ${shipped[$alias]-$path} != "$path" ]]; then
			problem "two shipped files are called $alias: add #NAME to one"
		else
			shipped[$alias]=$path
		fi
	done
	((${#archives[@]} == 0)) || hash bsdtar 2>/dev/null ||
		problem '--archive needs bsdtar, of the package libarchive-tools'
	isolate=$((${#shipped[@]} > 0))
	[[ ! -v option[isolate] ]] || isolate=1
}

read_settings_file() {
	local line from_file=() number=0
	if [[ ! -r $1 || -d $1 ]]; then
		problem "cannot read the settings in $1"
		return
	fi
	while IFS= read -r line || [[ $line ]]; do
		((number++)) || line=${line#$'\xef\xbb\xbf'}
		line=${line%$'\r'}
		if [[ $line =~ ^[[:blank:]]*([^#=[:blank:]]+)[[:blank:]]*=[[:blank:]]*(.*) ]]; then
			from_file+=("${BASH_REMATCH[1]}=${BASH_REMATCH[2]}")
		elif [[ ! $line =~ ^[[:blank:]]*(#|$) ]]; then
			problem "$1: line $number is not NAME=VALUE"
		fi
	done <"$1"
	settings=("${from_file[@]}" "${settings[@]}")
}

is_user_code() { [[ $1 == @(exec|plugin):* ]]; }

# Only a plain first word can be judged, and only where the tasks will see what we see.
check_program() {
	[[ $isolate == 0 && ! $launcher && ${variables[*]} != *PATH=* ]] || return 0
	if [[ $1 == plugin:* && ! -f ${1#plugin:} ]]; then
		problem "$1: there is no such file"
	elif [[ $1 =~ ^exec:\ *([a-zA-Z0-9_./+][a-zA-Z0-9_./+-]*)(\ [^\(]|$) ]] &&
		! type -t "${BASH_REMATCH[1]}" >/dev/null; then
		problem "$1: ${BASH_REMATCH[1]} is not found, or not executable"
	fi
}

check_code() {
	local i spec
	for i in "${!mappers[@]}"; do
		map_words "$i"
		ask mr-map "--describe$quoted" && mapper_kinds[i]=$answer
	done
	reducer_kind=''
	code_words "$reducer"
	ask mr-reduce "--describe$quoted${words[reduce-option]-}$result_words" && reducer_kind=$answer
	if [[ ${option[combine]-none} != none ]]; then
		code_words "${option[combine]}"
		ask mr-reduce "--describe$quoted${words[combine-option]-}"
		[[ $reducer != plugin:* || $reducer != "${option[combine]}" ]] ||
			{ ask mr-map "--describe$quoted" && reducer_kind=$answer; }
	fi
	for spec in "${mappers[@]}" "$reducer" "${option[combine]-}" "${option[partitioner]-}"; do
		check_program "$spec"
	done
	[[ ! $stored_words ]] || ask mr-cat "--to rec$stored_words /dev/null >/dev/null"
	if [[ -v option[split-size] ]]; then
		quote "${option[split-size]}"
		ask mr-split "--size$quoted --files0-from /dev/null"
	fi
}

# Whether records that agree on key $1 must agree on key $2.
key_implies() {
	local group=${1//r/} part=${2//r/} first last
	[[ $group != "$part" ]] || return 0
	[[ $group =~ ^([0-9]+)(,([0-9]+))?$ ]] || return 1
	first=$((10#${BASH_REMATCH[1]})) last=$((10#${BASH_REMATCH[3]:-999999}))
	[[ $part =~ ^([0-9]+)[^,]*(,([0-9]+).*)?$ ]] &&
		((10#${BASH_REMATCH[1]} >= first && 10#${BASH_REMATCH[3]:-999999} <= last))
}

check_partition_keys() {
	local i key group
	for i in "${!partition_keys[@]}"; do
		key=${partition_keys[i]}
		if [[ -v option[total-order] && $key != "${sort_keys[i]-}" ]]; then
			problem "with --total-order, the partition keys must be the first of the -k keys"
			return
		fi
		for group in "${group_keys[@]:-1}"; do key_implies "$group" "$key" && continue 2; done
		problem "--partition-key $key could divide a group, whose key is ${group_keys[*]}"
	done
}

# An empty stream through the real tools shows what they make of the keys.
check_keys() {
	[[ ${sort_keys[*]}${partition_keys[*]}${option[partitioner]-} ]] || return 0
	local sorted="--to rec /dev/null | \"\$tools/mr-sort\"$sort_words" method=''
	ask mr-cat "$sorted >/dev/null" || return
	ask mr-cat "$sorted | \"\$tools/mr-reduce\"$group_words identity"
	if [[ -v option[partitioner] ]] && ! is_user_code "${option[partitioner]}"; then
		quote --by "${option[partitioner]}" && method=$quoted
	fi
	ask mr-cat "$sorted | \"\$tools/mr-partition\" -r 2$partition_words$method >/dev/null"
	check_partition_keys
}

# A recipe that make has not marked with + sees the jobserver named, but its pipe closed.
find_jobserver() {
	local flags=" ${MAKEFLAGS-} "
	flags="${flags%% -- *} " jobserver=''
	[[ ! -v option[parallel] && $flags =~ \ (--jobserver-auth=(([0-9]+),([0-9]+)|fifo:([^ ]+)))\  ]] ||
		return 0
	local auth=${BASH_REMATCH[1]} reader=${BASH_REMATCH[5]:-/dev/fd/${BASH_REMATCH[3]}}
	local writer=${BASH_REMATCH[5]:-/dev/fd/${BASH_REMATCH[4]}}
	[[ -p $reader && $reader -ef $writer && $flags =~ \ -j([0-9]+)\  ]] || return 0
	jobserver=$auth slots=${BASH_REMATCH[1]}
}

# SLURM_JOB_CPUS_PER_NODE looks like 8(x2),4.
count_slurm_slots() {
	local list=${SLURM_JOB_CPUS_PER_NODE-}
	if [[ ${SLURM_NTASKS-} == +([0-9]) ]]; then
		slots=$SLURM_NTASKS
	elif [[ $list == +([0-9x\(\),]) ]]; then
		list=${list//\(x/*} list=${list//\)/}
		slots=$((${list//,/+}))
	fi
}

check_resources() {
	local name path arguments=()
	for name in buffer-size task-memory output; do
		[[ ! -v option[$name] ]] || arguments+=("--$name=${option[$name]}")
	done
	[[ ! -v option[force] ]] || arguments+=(--force)
	for path in "${local_directories[@]}"; do
		[[ $launcher || (-d $path && -w $path) ]] || problem "-T: $path is not a writable directory"
	done
	quote "${arguments[@]}"
	ask mr-task "check$quoted" || return 0
	read -r memory_bytes cpus task_memory_bytes temporary_directory <<<"$answer"

	slots=$cpus
	[[ ! -v option[slurm] ]] || count_slurm_slots
	find_jobserver
	slots=${option[parallel]-$slots}
	[[ ! -v option[parallel] ]] && ((cpus <= slots)) || cpus=$slots
	if [[ $launcher ]]; then
		cpus=0
		[[ -v option[buffer-size] ]] || memory_bytes=0
	fi
}

check_output() {
	output=''
	[[ -v option[output] ]] || return 0
	output=$(realpath --canonicalize-missing -- "${option[output]}" && echo .) || exit 2
	output=${output%$'\n.'} option[output]=$output
	local parent=${output%/*}/
	while [[ ! -e $parent && ! -e ${parent%/} ]]; do parent=${parent%/*/}/; done
	[[ -d $parent && -w $parent ]] || problem "cannot make the output $output in $parent"
}

settle_defaults() {
	local -A niceness_of=([very-low]=19 [low]=10 [normal]=0 [high]=-5 [very-high]=-10)
	niceness=${niceness_of[${option[priority]-normal}]}
	parts=${option[parts]-1} reducer=${option[reduce]-identity} launcher=${option[launcher]-}
	name=${option[name]-mr-run}
	if [[ -v option[slurm] ]]; then
		quote "--job-name=${name//[[:cntrl:]]/ }"
		launcher="srun --quiet --exact --export=ALL -N1 -n1 -c\"\${SLURM_CPUS_PER_TASK:-1}\"$quoted"
		hash srun salloc 2>/dev/null || problem '--slurm needs srun and salloc'
	fi
	((${#sort_keys[@]} || !${#group_keys[@]})) || sort_keys=("${group_keys[@]}" 1)
	((${#group_keys[@]})) || group_keys=("${sort_keys[@]}")
	[[ ! -v option[settings] ]] || read_settings_file "${option[settings]}"
}

check_job() {
	check_values
	settle_defaults
	check_conflicts
	check_inputs
	check_shipments
	check_output
	check_resources
	check_job_directory
	compose_words
	check_code
	check_keys
	hash make flock setpriv 2>/dev/null || problem 'make, flock and setpriv must be installed'
	((problems == 0)) || exit 2
}
