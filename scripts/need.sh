#!/usr/bin/env bash
# Prints the path of a program, after installing it if it is missing.
# Usage: scripts/need.sh PROGRAM
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

program=${1:?usage: need.sh PROGRAM}
# The program's package for apt-get, Homebrew and conda-forge, where there is one.
case $program in
java) apt=default-jre-headless brew=openjdk conda=openjdk ;;
javac) apt=default-jdk-headless brew=openjdk conda=openjdk ;;
mvn) apt=maven brew=maven conda=maven ;;
node | npm) apt=npm brew=node conda=nodejs ;;
python3) apt=python3-venv brew=python conda=python ;;
gcc) apt=build-essential brew=gcc conda=gcc ;;
promtool) apt=prometheus brew=prometheus conda=prometheus ;;
redis-server) apt=redis-tools brew=redis conda=redis-server ;;
initdb) apt=postgresql brew=postgresql conda=postgresql ;;
krb5kdc | kdb5_util | kadmin.local) apt=krb5-admin-server brew='' conda=krb5 ;;
helm) apt='' brew=helm conda=kubernetes-helm ;;
goreleaser | docker-compose) apt='' brew=$program conda=$program ;;
systemd-analyze) apt=systemd brew='' conda='' ;;
*) apt=$program brew=$program conda=$program ;;
esac

prefix=$cache/tools
PATH=$PATH:/usr/sbin:$prefix/bin:$prefix/sbin:$prefix/usr/bin:$prefix/usr/sbin
if command -v brew >/dev/null; then
	# Homebrew does not link its JDK, and macOS has a java that only complains.
	PATH=$(brew --prefix)/opt/openjdk/bin:$PATH
fi

# Debian keeps Postgres in a directory for its version, which may have just been made.
locate() {
	PATH=$PATH$(printf ':%s' /usr/lib/postgresql/*/bin) command -v "$program"
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

with_apt() {
	as_root apt-get -qq update || return
	if [ "$apt" = nginx ] || [ "$apt" = prometheus ]; then
		# Installing these would start a server on every interface.
		(cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT && apt-get -qq download "$apt" && dpkg --extract ./*.deb "$prefix")
		return
	fi
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$apt" || return
	if [ "$program" = redis-server ]; then
		# The package of that name is only this link, and a service that it would start.
		mkdir -p "$prefix/bin" && ln -sf /usr/bin/redis-check-rdb "$prefix/bin/redis-server"
	fi
}

install() {
	locate >/dev/null && return
	echo "Installing $program"
	if [ -n "$apt" ] && command -v apt-get >/dev/null && as_root true 2>/dev/null; then
		with_apt
	elif [ -n "$brew" ] && command -v brew >/dev/null; then
		brew install "$brew"
	elif [ -n "$conda" ] && command -v micromamba >/dev/null; then
		mkdir -p "$prefix/conda-meta" && touch "$prefix/conda-meta/history"
		micromamba install --quiet --yes --prefix "$prefix" --channel conda-forge "$conda"
	fi
}

locate && exit
with_lock install install >&2 || true
locate && exit
{
	echo "$program is needed and could not be installed. Install it with one of:"
	[ -z "$apt" ] || echo "  sudo apt-get install $apt"
	[ -z "$brew" ] || echo "  brew install $brew"
	[ -z "$conda" ] || echo "  micromamba install --channel conda-forge $conda"
} >&2
exit 1
