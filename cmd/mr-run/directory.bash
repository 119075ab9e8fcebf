# The job directory: where it goes, who holds it, and what is copied into it.
# shellcheck shell=bash disable=SC2034,SC2154 # the parts of mr-run share their variables

job='' temporary='' lock='' callers_umask=''

check_job_directory() {
	named_job=${option[resume]:-${option[work]-${option[makefile]-}}}
	if [[ ! $named_job ]]; then
		[[ ! -v option[resume] ]] || problem '--resume needs the job directory: --work DIR'
	elif [[ ${option[work]-$named_job} != "$named_job" ]]; then
		problem '--resume and --work name different directories'
	elif [[ ${option[resume]-} && ! -e $named_job/job.lock ]]; then
		problem "$named_job is not a job directory"
	elif [[ -e $named_job && ! -e $named_job/job.lock && (! -d $named_job ||
		$(ls -A -- "$named_job")) ]]; then
		problem "$named_job is neither empty nor a job directory"
	elif [[ $output && $(realpath --canonicalize-missing -- "$named_job")/ == "$output"/* ]]; then
		problem 'the job directory cannot be inside the output'
	fi
}

# Beside the output, the parts reach it without a copy, and a cluster's nodes can see it.
make_temporary_directory() {
	local pattern=${local_directories[0]-$temporary_directory}/mr-run.XXXXXX
	if [[ $output && ($launcher || ${#local_directories[@]} == 0) ]]; then
		pattern=${output%/*}/.mr-run.XXXXXX
	elif [[ $launcher ]]; then
		pattern=.mr-run.XXXXXX
	fi
	job=$(mktemp --directory -- "$pattern") || exit 2
	temporary=1
	: >"$job/temporary" || exit 2
}

# Every process of the job inherits the lock, so one that a killed run has left is waited for.
open_job_directory() {
	if [[ $output && ! -d ${output%/*}/ && ! -v option[dry-run] ]]; then
		mkdir -p -- "${output%/*}" || exit 2
	fi
	# A dry run must not disturb the directory of a real one.
	[[ ! -v option[dry-run] ]] || unset 'option[resume]'
	if [[ -v option[dry-run] ]]; then
		output='' launcher='' make_temporary_directory
	elif [[ $named_job ]]; then
		job=$named_job
		[[ -d $job ]] || { mkdir -p -- "$job" && chmod go= -- "$job"; } || exit 2
		# One that the user has made keeps its mode, so what the plan puts in it is private too.
		callers_umask=$(umask) && umask 077
	else
		make_temporary_directory
	fi
	job=$(realpath -- "$job") || exit 2
	exec {lock}>>"$job/job.lock" || exit 2
	flock --wait 3 "$lock" || die "another run is using the job directory $job"

	[[ ! $temporary ]] || return 0
	if [[ ! -v option[resume] ]]; then
		rm -rf -- "$job"/{done,tasks,_logs,scratch,spool,temporary} || exit 2
	elif [[ -v option[work] ]]; then
		rm -f -- "$job/temporary"
	elif [[ -e $job/temporary ]]; then
		temporary=1
	fi
}

# A copy that is the same as the last run's leaves that one in place, and so its tasks too.
spool_pipes() {
	local i copy
	for i in "${!inputs[@]}"; do
		case ${inputs[i]} in
		- | /dev/std* | /dev/fd/* | /proc/*) ;;
		*) [[ ! -f ${inputs[i]} && ! -d ${inputs[i]} ]] || continue ;;
		esac
		copy=$job/spool/$i
		[[ -d $job/spool ]] || mkdir -- "$job/spool" || exit 2
		if [[ ! -e $copy ]]; then
			interruptible cat -- "${inputs[i]}" >"$copy" || exit 2
		else
			interruptible cat -- "${inputs[i]}" >"$copy.new" || exit 2
			if cmp -s "$copy" "$copy.new"; then rm "$copy.new"; else mv "$copy.new" "$copy"; fi || exit 2
		fi
		inputs[i]=$copy
		[[ ! ${input_places[i]-} ]] || replay[input_places[i]]=$copy
	done
}

# bsdtar refuses names with .. and will not write through a link.
ship_files() {
	local entry path alias
	[[ ! -e $job/files ]] || { chmod -R u+rwX -- "$job/files" && rm -rf -- "$job/files"; } || exit 2
	((${#shipped[@]})) || return 0
	mkdir -- "$job/files" || exit 2
	for entry in "${files[@]}"; do
		parse_shipment "$entry"
		cp -RLT -- "$path" "$job/files/$alias" || exit 2
		[[ -d $path ]] || chmod u+x -- "$job/files/$alias" || exit 2
	done
	for entry in "${archives[@]}"; do
		parse_shipment "$entry"
		mkdir -p -- "$job/files/$alias" || exit 2
		bsdtar -x --no-same-owner --no-same-permissions -C "$job/files/$alias" -f "$path" ||
			die "cannot unpack $path"
	done
	chmod -R u+rwX -- "$job/files" || exit 2
}
