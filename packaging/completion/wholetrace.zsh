#compdef wholetrace xperf wpr xbootmgr wpaexporter xperf.exe wpr.exe xbootmgr.exe wpaexporter.exe
# zsh's completion for wholetrace and its links. The program itself knows what may follow: see src/cli/complete.h.

local -a lines finished unfinished
local line word program=${(Q)words[1]}
[[ $words[1] != \~* ]] || program=${~words[1]}
lines=(${(f)"$($program --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
local kind=${lines[1]%%$'\t'*} argument=${lines[1]#*$'\t'}

if [[ $kind == command ]]; then
	shift $argument words
	(( CURRENT -= argument ))
	_normal
	return
fi

compset -p $#argument
case $kind in
files) _files ;;
folders) _files -/ ;;
words)
	for line in $lines[2,-1]; do
		word=${line%%$'\t'*}
		line=${word//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}
		if [[ $word == *: ]]; then unfinished+=($line); else finished+=($line); fi
	done
	local any_case='m:{a-zA-Z}={A-Za-z}'
	_describe word finished -M $any_case -- unfinished -M $any_case -S ''
	;;
esac
