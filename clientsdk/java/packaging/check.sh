#!/usr/bin/env bash
# Runs programs with the jar in dist/, outside the checkout, in each way that applications are packaged.
# make test-java-package runs it, with lockbroker and a JDK on PATH.
set -euo pipefail
sdk=$(cd "$(dirname "$0")/.." && pwd)

project=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$project"' EXIT
cd "$project"
cp "$sdk"/../../dist/lockbroker-[0-9]*.jar lockbroker.jar
cp "$sdk/target/service.jar" .

fail() { echo "Java package: $1" >&2 && exit 1; }
java() { command java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "$@"; }

# expect WHAT PATTERN COMMAND... also fails on any error output: the SDK is silent unless something is wrong.
expect() {
	local what=$1 pattern=$2 output errors
	shift 2
	errors=$(mktemp errors.XXXX)
	if ! output=$("$@" 2>"$errors") || [ -s "$errors" ] || ! grep -q "$pattern" <<<"$output"; then
		fail "$what: $output $(cat "$errors")"
	fi
	echo "ok  Java package: $what"
}

start_broker() {
	mkfifo ready
	lockbroker dev --listen "$1" >ready 2>>broker.log &
	read -r _ _ address <ready
	rm ready
}

! grep '<dependency>' "$sdk"/../../dist/lockbroker-[0-9]*.pom || fail "the POM forces versions"
! jar tf lockbroker.jar | grep -v -E '/$|MANIFEST.MF$|com.github.lockbroker|^META-INF/lockbroker/' ||
	fail "these files could clash with an application's"
! jar tf lockbroker.jar | grep -i -E 'zookeeper|curator' || fail "the jar links a ZooKeeper client"

javac -Xlint:all -Werror -cp lockbroker.jar -d app "$sdk/examples/Job.java" "$sdk/packaging/Careless.java"
javac -d server "$sdk/packaging/Redeploy.java"

start_broker "unix://$project/broker.sock"
LOCKBROKER_ADDR=$address expect "no other jars, on a Unix socket" 'locked with token' \
	java -cp lockbroker.jar:app examples.Job

openssl=$("$sdk/../../scripts/need.sh" openssl)
"$openssl" req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
	-keyout key.pem -out cert.pem 2>/dev/null
"$openssl" ec -in key.pem -out older-key.pem 2>/dev/null
# A Unix socket needs no TLS, but the files are read all the same.
redeploy() {
	LOCKBROKER_ADDR=$address,$address LOCKBROKER_CA_FILE=cert.pem LOCKBROKER_CERT_FILE=cert.pem \
		LOCKBROKER_KEY_FILE=older-key.pem java -XX:SoftRefLRUPolicyMSPerMB=0 -cp server Redeploy "$1" lockbroker.jar app
}
# This waits for the client to fall idle, so it runs beside the rest.
expect "a discarded class loader, with its client left open" unloaded redeploy Careless &
careless=$!
expect "a discarded class loader" unloaded redeploy examples.Job

start_broker 127.0.0.1:0
export LOCKBROKER_ADDR=$address
service() { java -jar service.jar 2>&1; } # Newer JDKs warn about its gRPC.
expect "a Spring Boot jar, with older gRPC and protobuf" 'SERVING, and locked since [1-9]' service
expect "ShedLock in three instances of it" passed "$sdk/packaging/shedlock.sh"

mkdir module && echo 'module examples { requires com.github.lockbroker; }' >module/module-info.java
javac --module-path lockbroker.jar -d module module/module-info.java "$sdk/examples/Job.java"
expect "the module path" 'locked with token' java --module-path lockbroker.jar:module -m examples/examples.Job

# Each jar's files overwrite those before it.
jar xf service.jar BOOT-INF/lib
cp -R app fat
(cd fat && for library in ../lockbroker.jar ../BOOT-INF/lib/{grpc,protobuf,guava}-*.jar; do jar xf "$library"; done)
jar --create --no-compress --file fat.jar --main-class examples.Job -C fat .
expect "a fat jar whose service files are not merged" 'locked with token' java -jar fat.jar
rm -r fat/META-INF
expect "a fat jar with no service files" 'locked with token' java -cp fat examples.Job

wait $careless
