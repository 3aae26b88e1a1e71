#!/bin/sh
# Saves or restores one job's streams with the nats CLI, which reads NATS_URL,
# NATS_USER and NATS_PASSWORD. Stop every mapper and reducer first: see docs/operations.md.
set -eu

fail() {
	echo "backup.sh: $1" >&2
	exit "${2:-1}"
}

usage="usage: backup.sh save|restore JOB DIRECTORY"
[ $# -eq 3 ] || fail "$usage" 2
job=$2 directory=$3 settings=JETCOUNT_$2
case $job in "" | *[!A-Za-z0-9_-]*) fail "a job's name has only letters, digits, - and _" 2 ;; esac

# The settings go last both ways. A backup that has them is whole, and workers
# find a restored job only when all of it is there.
save() {
	[ ! -e "$directory" ] || fail "$directory exists; name a new directory"
	job_exists || fail "there is no job $job; \`jetcount job list\` shows the jobs"
	for stream in $(echo "$streams" | grep -Ex "${settings}_[A-Z2-7]{10}_(ledger|lane[0-9]+)") "$settings"; do
		nats backup stream --no-progress --no-consumers "$stream" "$directory/$stream"
	done
}

restore() {
	[ -d "$directory/$settings" ] || fail "$directory holds no whole backup of job $job; name one that \`backup.sh save\` finished"
	! job_exists || fail "job $job exists; remove it first with \`jetcount job delete $job\`"
	for backup in "$directory/$settings"_* "$directory/$settings"; do
		nats backup restore stream --no-progress "$backup"
	done
}

job_exists() {
	streams=$(nats stream ls --names) || exit
	echo "$streams" | grep -qx "$settings"
}

case $1 in
save | restore) "$1" ;;
*) fail "$usage" 2 ;;
esac
