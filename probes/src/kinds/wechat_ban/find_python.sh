# shellcheck shell=sh
# Runs the script on stdin under the interpreter that has the app's libraries.
# Arguments: the interpreter, or nothing to search for it; then the script's own.
given=$1
shift
[ -z "$given" ] || exec "$given" -B - "$@"
for python in "${PLANT_PATH:-/app/env}_$(uname -m)/bin/python3" /app/*/bin/python3 /app/.venv/bin/python3 python3; do
  if "$python" -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("requests"))' </dev/null 2>/dev/null; then
    exec "$python" -B - "$@"
  fi
done
exit 127
