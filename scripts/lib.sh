# Shared by the scripts in this directory, which source it.
# shellcheck shell=bash

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=$repo/.cache

# with_lock NAME COMMAND... runs COMMAND while no other script holds NAME.
# Test packages start in parallel and all ask for the same tools. The lock is a
# symbolic link to its holder's pid, because macOS has no flock(1).
with_lock() {
	local lock=$cache/$1.lock holder
	shift
	mkdir -p "$cache"
	until ln -s $$ "$lock" 2>/dev/null; do
		if holder=$(readlink "$lock") && ! kill -0 "$holder" 2>/dev/null; then
			rm -f "$lock"
		fi
		sleep 1
	done
	local status=0
	"$@" || status=$?
	rm -f "$lock"
	return $status
}
