#!/bin/sh
# A probe as a Hermes script job. Copy it to ~/.hermes/scripts/, then:
#   hermes cron create "every 60m" --name large-context --no-agent --script large-context.sh --deliver telegram
#
# Hermes rewrites the message of a script that exits non-zero, and delivers that of one that exits 0 as it is.
# No output is no message, so --on-change gives one alert and one recovery for each outage.
PATH=$PATH:$HOME/.cargo/bin:/opt/homebrew/bin:/usr/local/bin
probe-runner run large-context --on-change 2>&1
exit 0
