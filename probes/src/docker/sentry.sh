# shellcheck shell=sh
# Runs a command under its own deadline, with stdin as a lifeline, then kills what is left and reports.
# Follows sweep.sh. Arguments: the run's mark, seconds, the command.
# Variables that are set before the command starts begin with an underscore, so that none replaces one of its own.
# shellcheck disable=SC2154,SC2034,SC2086,SC3045
_mark=$1 _seconds=$2
shift 2
unset PROBE_RUNNER_SENTRY
exec 3<&0 4>&2 </dev/null 2>/dev/null

# On both streams, so that the host knows when it has read each to its end.
report() {
  printf '<probe-runner %s %s>' "$_mark" "$*"
  printf '<probe-runner %s %s>' "$_mark" "$*" >&4
  exit 0
}
count() { count=$#; }
note_start() { _born=${20}; }

# An exec that starts after the host has gone gets no input, and runs nothing.
IFS= read -r _input <&3 || exit 0
{ command -v sleep >/dev/null && read -r _stat <"/proc/$$/stat"; } || report unfit 0 0 0
case $1 in
  */*) [ -x "$1" ] ;;
  *) command -v "$1" >/dev/null ;;
esac || report missing 0 0 0
note_start ${_stat##*) }
_sessions=$$
# Linux does not enforce this limit, and unlike a session or a variable, nothing drops it. So it makes a second mark.
ulimit -S -m "$_mark"
# Scripts end their children with `kill 0`, which reaches us too.
trap '' TERM

# The shell can wait for only one child, so the others end the wait by killing the timer.
sleep "$_seconds" >/dev/null 3<&- 4>&- &
_timer=$!
{
  read -r _ <&3
  kill -USR1 "$_timer"
} >/dev/null 4>&- &
_lifeline=$!
{
  printf '%b' "$_input" | {
    trap - TERM
    exec "$@" 2>&4 3<&- 4>&-
  }
  code=$?
  kill -KILL "$_timer"
  exit "$code"
} &
worker=$!

wait "$_timer"
case $? in
  0) cause=deadline ;;
  137) cause=exited ;;
  *) cause=cancelled ;;
esac
kill -KILL "$_lifeline"
wait "$_lifeline"

# The worker is spared so that it reaps the command: a container may have no init to do that.
_spared=$worker _spares_daemons='' count=0 left=0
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
