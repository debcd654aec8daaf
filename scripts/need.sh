#!/usr/bin/env bash
# Prints the path of a program, after installing it if it is missing.
# Usage: scripts/need.sh PROGRAM
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

program=${1:?usage: need.sh PROGRAM}
# The program's package for apt-get, Homebrew and conda-forge.
case $program in
java) apt=default-jre-headless brew=openjdk conda=openjdk ;;
javac) apt=default-jdk-headless brew=openjdk conda=openjdk ;;
mvn) apt=maven brew=maven conda=maven ;;
node | npm) apt=npm brew=node conda=nodejs ;;
python3) apt=python3-venv brew=python conda=python ;;
cc) apt=build-essential brew=gcc conda=c-compiler ;;
*) apt=$program brew=$program conda=$program ;;
esac

prefix=$cache/conda/$conda
PATH=$PATH:/usr/sbin:$prefix/bin
if command -v brew >/dev/null; then
	# Homebrew does not link its JDK, and macOS has a java that only complains.
	PATH=$(brew --prefix)/opt/openjdk/bin:$PATH
fi

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install() {
	command -v "$program" >/dev/null && return
	echo "Installing $program"
	if command -v apt-get >/dev/null && as_root true 2>/dev/null; then
		# RUNLEVEL=1 asks that a server's package does not start its service.
		as_root apt-get -qq update &&
			as_root env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 \
				apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$apt"
	elif command -v brew >/dev/null; then
		brew install "$brew"
	elif command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$conda"
	fi
}

command -v "$program" && exit
with_lock install install >&2 || true
command -v "$program" && exit
cat >&2 <<END
$program is needed and could not be installed. Install it with one of:
  sudo apt-get install $apt
  brew install $brew
END
exit 1
