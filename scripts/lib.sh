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

# maven_jars NAME POM [FLAG] prints the directory with the jars that POM depends on. Maven fetches them once.
maven_jars() {
	local jars
	jars=$cache/$1-$(cksum <"$2" | cut -d' ' -f1)
	[ -d "$jars" ] || with_lock "$1" fetch_jars "$1" "$2" "$jars" "${@:3}" >&2 || return
	echo "$jars"
}

fetch_jars() {
	[ -d "$3" ] && return
	local java mvn
	java=$("$repo/scripts/need.sh" java) && mvn=$("$repo/scripts/need.sh" mvn) || return
	echo "Fetching $1 with Maven"
	rm -rf "$3.partial"
	PATH=$(dirname "$java"):$PATH "$mvn" --batch-mode --quiet --file "$2" "${@:4}" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$3.partial" &&
		mv "$3.partial" "$3"
}
