#!/usr/bin/env bash
# Prints two lines: the path of java, and the class path of a ZooKeeper server.
# That is the installation in ZOOKEEPER_HOME if it is set, and otherwise the
# version in zookeeper-pom.xml, which Maven fetches into .cache once.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

java=$("$repo/scripts/need.sh" java)
pom=$repo/scripts/zookeeper-pom.xml

fetch() {
	[ -d "$jars" ] && return
	local mvn
	mvn=$("$repo/scripts/need.sh" mvn) || return
	echo "Fetching ZooKeeper with Maven"
	rm -rf "$jars.partial"
	PATH=$(dirname "$java"):$PATH "$mvn" --batch-mode --quiet --file "$pom" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$jars.partial" &&
		mv "$jars.partial" "$jars"
}

if [ -n "${ZOOKEEPER_HOME:-}" ]; then
	jars=$ZOOKEEPER_HOME/lib
	if ! compgen -G "$jars/zookeeper*.jar" >/dev/null; then
		echo "ZOOKEEPER_HOME is set, but $jars has no zookeeper*.jar" >&2
		exit 1
	fi
else
	jars=$cache/zookeeper-$(cksum <"$pom" | cut -d' ' -f1)
	if [ ! -d "$jars" ] && ! with_lock zookeeper fetch >&2; then
		echo "Could not fetch ZooKeeper. Unpack a release from https://zookeeper.apache.org and set ZOOKEEPER_HOME to its directory." >&2
		exit 1
	fi
fi
printf '%s\n' "$java" "$jars/*"
