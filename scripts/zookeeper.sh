#!/usr/bin/env bash
# Prints two lines: the path of java, and the class path of a ZooKeeper server.
# That is VERSION, or else the installation in ZOOKEEPER_HOME, or else the version in
# zookeeper-pom.xml. Maven fetches each into .cache once.
# Usage: scripts/zookeeper.sh [VERSION]
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

java=$("$repo/scripts/need.sh" java)

version=${1:-}

if [ -z "$version" ] && [ -n "${ZOOKEEPER_HOME:-}" ]; then
	jars=$ZOOKEEPER_HOME/lib
	if ! compgen -G "$jars/zookeeper*.jar" >/dev/null; then
		echo "ZOOKEEPER_HOME is set, but $jars has no zookeeper*.jar" >&2
		exit 1
	fi
elif ! jars=$(maven_jars "zookeeper$version" "$repo/scripts/zookeeper-pom.xml" ${version:+"-Dzookeeper=$version"}); then
	echo "Could not fetch ZooKeeper. Unpack a release from https://zookeeper.apache.org and set ZOOKEEPER_HOME to its directory." >&2
	exit 1
fi
printf '%s\n' "$java" "$jars/*"
