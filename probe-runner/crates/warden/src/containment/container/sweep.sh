# shellcheck shell=sh
# Finds and kills one run's processes, with nothing but the shell and /proc.
# Reads: _mark (a number), _spared (pids), _sessions, _born (the run's start, in clock ticks), _spares_daemons.
# shellcheck disable=SC2154,SC2086,SC2034

file_has() {
  command exec 5<"$1" || return 1
  while IFS= read -r text <&5 || [ -n "$text" ]; do
    case $text in *"$2"*) return 0 ;; esac
    text=
  done
  return 1
}

# Arguments: a pid, its session, and its mask of ignored signals. The exec's own session has lost its leader, but so
# has that of a daemon that forked twice. What a shell left behind ignores INT, or still has the exec's pipe.
is_daemon() {
  [ -e "/proc/$2" ] || { [ "$(($3 & 2))" = 0 ] && ! [ -p "/proc/$1/fd/1" ]; }
}

look() {
  found=
  for folder in /proc/[0-9]*; do
    pid=${folder#/proc/}
    case " 1 $$ $_spared " in *" $pid "*) continue ;; esac
    read -r stat <"$folder/stat" || continue
    set -- ${stat##*) } # state, parent, group, session ... start time
    if [ "$1" = Z ] || [ "${20:-0}" -lt "$_born" ]; then continue; fi
    case "$found | $_sessions " in
      *" $2 "*"|"* | *"|"*" $4 "*) ;;
      *) file_has "$folder/limits" " $((_mark * 1024)) " || file_has "$folder/environ" "PROBE_RUNNER_RUN=$_mark" || continue ;;
    esac
    if [ -n "$_spares_daemons" ] && is_daemon "$pid" "$4" "${31:-0}"; then
      daemons=1
      continue
    fi
    found="$found $pid"
    [ "$4" -le 1 ] || _sessions="$_sessions $4"
  done
  [ -n "$found" ]
}

# Fails if anything is still there.
sweep() {
  rounds=0
  while look; do
    [ "$((rounds += 1))" -le 200 ] || return 1
    kill -KILL $found || : # Some may have just gone.
  done
}
