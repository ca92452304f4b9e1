#!/usr/bin/env bash
# Starts a private ZooKeeper, a monitor, three servers and a client, and has one server turn unstable.
#
#   demo.sh DIRECTORY_OF_PROGRAMS [--keep]
set -euo pipefail

[[ $# -eq 1 || ($# -eq 2 && $2 == --keep) ]] || { echo "demo: the only option is --keep" >&2; exit 2; }
programs=$1
keep=${2:-}
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
unset "${!ROOST_@}"
# On one busy machine, a server may seem slow by chance.
export ROOST_BALANCER=round-robin ROOST_AVOID_SLOWER_BY=0 ROOST_WARM_UP=0s

# Nothing here needs a graceful stop, and SIGKILL also ends a server that is paused.
clean_up() {
  trap '' INT TERM HUP
  local running
  mapfile -t running < <(jobs -p)
  { ((${#running[@]} == 0)) || kill -KILL "${running[@]}"; wait; } 2>/dev/null || true
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

step() { printf '\n== %s\n' "$*"; }

# await WHAT COMMAND...: repeats the command until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 60))
  shift
  until "$@"; do
    if ((SECONDS > deadline)); then
      echo "demo: gave up waiting for $what" >&2
      tail -n 20 "$work"/*.log >&2
      exit 1
    fi
    sleep 0.05
  done
}

# logged NAME TEXT [TIMES]: succeeds once that many lines of NAME's log hold the text.
logged() { (($(grep -cF -- "$2" "$work/$1.log") >= ${3:-1})); }
# quote NAME TEXT [TIMES]: waits for that, and prints the last such line without its time and level.
quote() {
  await "$1 to log: $2" logged "$@"
  grep -F -- "$2" "$work/$1.log" | tail -n 1 | sed -E "s/^(\[[^]]*\] )*/   $1: /"
}

# launch NAME COMMAND...: starts it in the background with a log, and out of reach of the terminal's Ctrl-C.
launch() {
  local name=$1
  shift
  : >"$work/$name.log"
  setsid setpriv --pdeathsig KILL "$@" </dev/null >>"$work/$name.log" 2>&1 &
}

zookeeper_answers() { { exec 3<>"/dev/tcp/127.0.0.1/$1" && printf srvr >&3 && timeout 1 grep -q '^Mode:' <&3; } 2>/dev/null; }
zookeeper_settled() { ! kill -0 "$1" 2>/dev/null || (zookeeper_answers "$2"); }

# ZooKeeper cannot pick a port itself, so this tries unused ones below the kernel's own range.
start_zookeeper() {
  local port
  for _ in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 12000))
    if grep -qsF "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6; then continue; fi
    launch zookeeper "$root/tools/scripts/zookeeper.sh" "$work/zookeeper" "$port"
    await ZooKeeper zookeeper_settled $! "$port"
    if kill -0 $! 2>/dev/null; then
      registry=zk://127.0.0.1:$port
      return
    fi
  done
  cat "$work/zookeeper.log" >&2
  exit 1
}

replies() { grep -c served_by "$work/client.log" || true; }

# Shows who served the client's next 90 calls.
show_spread() {
  local last=$(($(replies) + 90)) address
  await "the client's calls" logged client served_by "$last"
  grep served_by "$work/client.log" | sed -n "$((last - 89)),${last}p" >"$work/sample"
  for address in "${addresses[@]}"; do
    awk -v address="$address" '$NF == address { bar = bar "#"; calls++ }
      END { printf "   %-16s %3d %s\n", address, calls, bar }' "$work/sample"
  done
}

step "Starting ZooKeeper, a monitor and three servers"
start_zookeeper
echo "   zookeeper: $registry"
launch monitor "$programs/roost-monitor" --registry "$registry" --idle 500ms --idle-events 3 --window 1m --readmit-after 4s
quote monitor "registered /roost/monitors/"
dashboard=http://$(sed -n 's|.*registered /roost/monitors/||p' "$work/monitor.log")/
echo "   dashboard: $dashboard"
addresses=()
for name in server-1 server-2 server-3; do
  launch "$name" "$programs/greeter-server" --registry "$registry"
  quote "$name" "registered /register/"
  addresses+=("$(sed -n 's|.*registered /register/demo.Greeter/||p' "$work/$name.log")")
done
unstable=$!
await "the first heartbeats" logged monitor following 3

step "A client finds demo.Greeter by name, and its calls spread"
launch client "$programs/greeter-client" --registry "$registry" --count 1000000 --interval 10ms
show_spread

step "${addresses[2]} turns unstable: it is paused three times with SIGSTOP"
for event in 1 2 3; do
  sign="idle event $event of 3"
  ((event < 3)) || sign="evicted ${addresses[2]}"
  kill -STOP "$unstable"
  quote monitor "$sign"
  kill -CONT "$unstable"
  await "the client to go on" logged client served_by $(($(replies) + 30))
done

step "It is still running, but gets no calls"
quote server-3 "has been evicted"
show_spread

step "Its heartbeats are regular again, so it returns"
quote monitor re-admitted
quote server-3 "registered /register/" 2
show_spread

failures=$(grep -c '^failed:' "$work/client.log" || true)
step "$(($(replies) + failures)) calls, $failures failed"
if [[ -n $keep ]]; then
  step "It runs on until Ctrl-C. Watch $dashboard, and try: kill -STOP $unstable; kill -CONT $unstable"
  wait
fi
! grep '^failed:' "$work/client.log"
