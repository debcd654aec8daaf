#!/usr/bin/env bash
# run.sh curator|kazoo|gozk ARG... becomes that peer, after fetching its library once.
# Without an ARG it only fetches.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/lib.sh
. "$here/../../../scripts/lib.sh"

need() { "$repo/scripts/need.sh" "$1"; }

fetch_kazoo() {
	[ -d "$venv/ready" ] && return
	"$(need python3)" -m venv --clear "$venv" && "$venv/bin/pip" install --quiet "$kazoo" && mkdir "$venv/ready"
}

library=$1
shift
case $library in
curator)
	need javac >/dev/null
	jars=$(maven_jars curator "$here/pom.xml")
	java=$(need java)
	peer=("$java" -XX:TieredStopAtLevel=1 -cp "$jars/*" "$here/CuratorPeer.java")
	;;
kazoo)
	kazoo=$(<"$here/requirements.txt")
	venv=$cache/$kazoo
	with_lock kazoo fetch_kazoo >&2
	peer=("$venv/bin/python" "$here/kazoo_peer.py")
	;;
gozk)
	peer=("$cache/gozk-peer")
	go build -o "${peer[0]}" "$here/gozk"
	;;
esac
[ $# -eq 0 ] || exec "${peer[@]}" "$@"
