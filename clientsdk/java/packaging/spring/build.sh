#!/usr/bin/env bash
# build.sh OUTPUT installs the jars in dist/ as a user would, and builds the service with them outside the checkout.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
repo=$here/../../../..
pom=$(echo "$repo"/dist/lockbroker-[0-9]*.pom)
version=${pom##*/lockbroker-}

project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cp -R "$here/pom.xml" "$here/src" "$project"
cp -R "$here/../../adapter" "$project/src/main/java"

# A repository of its own keeps the jars out of the developer's.
maven() { (cd "$project" && mvn --batch-mode --quiet -Dmaven.repo.local="$repo/.cache/java-package-repository" \
	-Dlockbroker.version="${version%.pom}" "$@"); }
for pom in "$repo"/dist/lockbroker-*.pom; do
	maven install:install-file -Dfile="${pom%.pom}.jar" -DpomFile="$pom"
done
maven -Dmaven.test.skip package
cp "$project/target/service.jar" "$1"
