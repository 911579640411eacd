# shellcheck shell=sh
# Runs a command under its own deadline, with stdin as a lifeline, then kills what is left and reports.
# Follows sweep.sh. Arguments: the run's mark, seconds, the command.
# shellcheck disable=SC2154,SC2034,SC2086
mark=$1 seconds=$2
shift 2
exec 3<&0 4>&2 </dev/null 2>/dev/null

# On both streams, so that the host knows when it has read each to its end.
report() {
  printf '<probe-runner %s %s>' "$mark" "$*"
  printf '<probe-runner %s %s>' "$mark" "$*" >&4
  exit 0
}
count() { count=$#; }
note_start() { born=${20}; }

# An exec that starts after the host has gone gets no input, and runs nothing.
IFS= read -r input <&3 || exit 0
command -v sleep >/dev/null && read -r stat <"/proc/$$/stat" || report unfit 0 0 0
case $1 in
  */*) [ -x "$1" ] ;;
  *) command -v "$1" >/dev/null ;;
esac || report missing 0 0 0
note_start ${stat##*) }
sessions=$$

# The shell can wait for only one child, so the others end the wait by killing the timer.
sleep "$seconds" >/dev/null 3<&- 4>&- &
timer=$!
{
  read -r _ <&3
  kill -TERM "$timer"
} >/dev/null 4>&- &
lifeline=$!
{
  printf '%b' "$input" | { exec "$@" 2>&4 3<&- 4>&-; }
  code=$?
  kill -KILL "$timer"
  exit "$code"
} &
worker=$!

wait "$timer"
case $? in
  0) cause=deadline ;;
  137) cause=exited ;;
  *) cause=cancelled ;;
esac
kill -KILL "$lifeline"
wait "$lifeline"

# The worker is spared so that it reaps the command: a container may have no init to do that.
spared=$worker count=0 left=0
if look; then
  if [ "$cause" = exited ]; then
    sleep 0.1
    look
    count $found
  fi
  sweep || { left=1 && kill -KILL "$worker"; }
fi
wait "$worker"
report "$cause" "$?" "$count" "$left"
