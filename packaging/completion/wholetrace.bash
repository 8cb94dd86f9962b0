# shellcheck shell=bash
# bash's completion for wholetrace and its links. The program itself knows what may follow: see src/cli/complete.h.
_wholetrace() {
	# shellcheck disable=SC2034
	local cur prev words cword kind argument word offset
	_init_completion -n := || return
	local program=${words[0]}
	__expand_tilde_by_ref program
	{
		IFS=$'\t' read -r kind argument
		while IFS=$'\t' read -r word _; do
			COMPREPLY+=("$word")
		done
	} < <("$program" --complete "${words[@]:1:cword}" 2>/dev/null)

	case $kind in
	command)
		# bash has also cut the words at each : and =.
		local before
		printf -v before %s "${words[@]:0:argument}"
		for ((offset = 0; ${#before}; offset++)); do
			before=${before:${#COMP_WORDS[offset]}}
		done
		_command_offset "$offset"
		;;
	files | folders)
		cur=${cur#"$argument"}
		if [[ $kind == files ]]; then _filedir; else _filedir -d; fi
		;;
	words)
		[[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace
		# What it replaces begins after the last : or =.
		COMPREPLY=("${COMPREPLY[@]/#/"$argument"}")
		COMPREPLY=("${COMPREPLY[@]#"${cur%"${cur##*[:=]}"}"}")
		;;
	esac
}

complete -F _wholetrace wholetrace {xperf,wpr,xbootmgr,wpaexporter}{,.exe}
