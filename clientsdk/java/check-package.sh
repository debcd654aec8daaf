#!/usr/bin/env bash
# Installs the jar in dist/ into an empty project outside the checkout, and takes a lock with it.
# make test-java-package runs it, with lockbroker, mvn and a JDK on PATH.
set -euo pipefail
sdk=$(cd "$(dirname "$0")" && pwd)
repo=$sdk/../..
jar=$(echo "$repo"/dist/lockbroker-*.jar)
version=${jar##*/lockbroker-}
version=${version%.jar}

project=$(mktemp -d)
broker=
trap '[ -z "$broker" ] || kill "$broker"; rm -rf "$project"' EXIT
cd "$project"

cat >pom.xml <<END
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>empty</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.github.lockbroker</groupId>
      <artifactId>lockbroker</artifactId>
      <version>$version</version>
    </dependency>
  </dependencies>
</project>
END
# A repository of its own keeps the jar out of the developer's.
mvn --batch-mode --quiet -Dmaven.repo.local="$repo/.cache/java-package-repository" \
	org.apache.maven.plugins:maven-install-plugin:3.2.0:install-file -Dfile="$jar" -DpomFile="${jar%.jar}.pom"
mvn --batch-mode --quiet -Dmaven.repo.local="$repo/.cache/java-package-repository" \
	org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=lib

for library in lib/*.jar; do jar tf "$library"; done >classes
grep -q com/github/lockbroker/LockClient.class classes
if grep -i -m 1 -E 'zookeeper|curator' classes; then
	echo "The package links a ZooKeeper client." >&2
	exit 1
fi

mkfifo ready
lockbroker dev --listen "unix://$project/broker.sock" >ready 2>broker.log &
broker=$!
read -r _ _ address <ready
cp "$sdk/examples/Job.java" .
LOCKBROKER_ADDR=$address java -XX:TieredStopAtLevel=1 -cp 'lib/*' Job.java | grep 'locked with token'
