# shellcheck shell=bash
# What every script starts with: the project's folder in $root, and a way to install what it needs.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

# Debian's tools come before any that a version manager has put in front of them.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		command -v sudo >/dev/null || die "this needs root, and sudo is not installed: $*"
		sudo "$@"
	fi
}

# install_packages PURPOSE... installs those packages of scripts/packages.txt that are missing. It removes none.
install_packages() {
	local wanted missing
	wanted=$(awk -v purposes=" $* " 'index(purposes, " " $1 " ") { print $2, $3 }' "$root/scripts/packages.txt" | sort -u)
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian, so nothing is installed. Needed: $(cut -d ' ' -f 1 <<<"$wanted" | xargs)" >&2
		return
	fi
	# Some packages are known by a name that another provides, as pkg-config is by pkgconf.
	mapfile -t missing < <(awk 'NR == FNR { if (NF) has[$1]; next } NF && !($1 in has || $2 in has) { print $1 }' <(
		dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | grep '^installed ' | tr ' ,' '\n') - <<<"$wanted")
	((${#missing[@]})) || return 0
	echo "Installing ${missing[*]}" >&2
	as_root apt-get -qq update >&2
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
		install --no-install-recommends --no-remove "${missing[@]}" </dev/null >&2
}
