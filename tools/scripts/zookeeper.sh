#!/usr/bin/env bash
# Runs a private ZooKeeper from Debian's package, in the foreground and on loopback only.
#
#   zookeeper.sh DIRECTORY PORT [ADDRESS [ID PEER...]]
#
# In an ensemble, the PEERs are the host:port:port of all members, in the order of their IDs from 1.
# Its data is kept in DIRECTORY. It is tuned for tests and the demo: short sessions, and no fsync.
set -euo pipefail

[[ $# -ge 2 ]] || { echo "usage: $0 DIRECTORY PORT [ADDRESS [ID PEER...]]" >&2; exit 2; }
jars=/usr/share/java
[[ -r $jars/zookeeper.jar ]] || { echo "$0: the zookeeper package is not installed" >&2; exit 1; }

mkdir -p "$1"
cd "$1"
cat >zoo.cfg <<CONFIG
dataDir=./data
clientPort=$2
clientPortAddress=${3:-127.0.0.1}
tickTime=100
maxSessionTimeout=120000
maxClientCnxns=0
forceSync=no
preAllocSize=1024
admin.enableServer=false
4lw.commands.whitelist=srvr,dump
CONFIG
if [[ $# -gt 3 ]]; then
  mkdir -p data
  echo "$4" >data/myid
  printf 'initLimit=200\nsyncLimit=100\n' >>zoo.cfg
  printf '%s\n' "${@:5}" | awk '{ print "server." NR "=" $0 }' >>zoo.cfg
fi

# These would print a stack trace for each client that comes too early.
quiet=(-Dorg.slf4j.simpleLogger.log.org.apache.zookeeper.server.{NIOServerCnxn,WorkerService}"=error")
exec java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData "${quiet[@]}" \
  -Djava.net.preferIPv4Stack=true -Dzookeeper.jmx.log4j.disable=true -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
  -cp "$jars/zookeeper.jar:$jars/slf4j-simple.jar" org.apache.zookeeper.server.quorum.QuorumPeerMain ./zoo.cfg
