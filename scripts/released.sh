#!/usr/bin/env bash
# Prints the directory with the released lockbroker and its Go SDK's scenario
# adapter, go-adapter. They are built from git's history into .cache once.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

commit=19543b7aea9e09c378bc4eafc89278df6f87e20e
released=$cache/released-${commit:0:7}

build() {
	[ -d "$released" ] && return
	if ! git -C "$repo" cat-file -e "$commit^{commit}" 2>/dev/null; then
		echo "The upgrade test builds the released commit, $commit, which this checkout's history lacks." \
			"Use a full clone, or run: git fetch --unshallow"
		return 1
	fi
	echo "Building the released commit, $commit"
	local source=$released.partial
	export CGO_ENABLED=0 GOWORK=off
	rm -rf "$source" && mkdir "$source" &&
		git -C "$repo" archive "$commit" | tar -x -C "$source" &&
		go -C "$source" build -buildvcs=false -o built/lockbroker ./cmd/lockbroker &&
		go -C "$source" build -buildvcs=false -o built/go-adapter ./clientsdk/scenarios/goadapter &&
		mv "$source/built" "$released" && rm -rf "$source"
}

with_lock released build >&2
echo "$released"
