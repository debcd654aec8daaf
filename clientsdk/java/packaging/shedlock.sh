#!/usr/bin/env bash
# Runs three instances of the Spring Boot jobs in ./service.jar, with the brokers at LOCKBROKER_ADDR.
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT

fail() { echo "$1: $(cat jobs.log)" && exit 1; }
# said WORD prints the times, in milliseconds, at which the jobs said it.
said() { awk -v word="$1" '$1 == word { print $2 }' jobs.log; }
await() {
	local limit=$((SECONDS + 120))
	until [ "$(said "$1" | wc -l)" -ge "$2" ]; do
		[ $SECONDS -lt $limit ] || fail "nobody said $1"
		sleep 0.1
	done
}

: >jobs.log
for _ in 1 2 3; do
	java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dloader.main=jobs.Jobs -cp service.jar \
		org.springframework.boot.loader.launch.PropertiesLauncher >>jobs.log 2>&1 &
done
await ready 3

touch crash report
await recovered 1
[ $(($(said recovered) - $(said extending))) -ge 7000 ] || fail "the extended lock did not outlive its holder"

# Some 25 tries a second make one run a second. The first may have been slow to report.
await reported 5
runs=$(said reported | sort -n)
[ "$(wc -l <<<"$runs")" -le $((($(tail -1 <<<"$runs") - $(head -1 <<<"$runs")) / 1000 + 2)) ] ||
	fail "a job ran again within its lockAtLeastFor"
! grep -q -E 'WARN|ERROR' jobs.log || fail "something was logged"
echo passed
