#!/usr/bin/env bash
# run.sh LIBRARY builds the worker for that library, and becomes it. ../worker.go has the protocol.
set -euo pipefail
cd "$(dirname "$0")/../.."
library=${1:?usage: run.sh LIBRARY}
built=.cache/workers

build() { make --silent "worker-$1" >&2 </dev/null; }

case $library in
curator | lockbroker-java)
	build java
	exec "$(scripts/need.sh java)" -cp "$(cat $built/java/classpath)" Worker "$library"
	;;
kazoo | lockbroker-python | lockbroker-asyncio)
	build python
	PYTHONPATH=clientsdk/python/src:$built/python exec .cache/python-dev/bin/python bench/workers/python/worker.py "$library"
	;;
lockbroker-node)
	build node
	exec "$(scripts/need.sh node)" $built/node/worker.mjs
	;;
*)
	echo "no worker has the library $library" >&2
	exit 2
	;;
esac
