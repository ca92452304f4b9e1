#!/usr/bin/env python3
"""call_by_name.py ZOOKEEPER INTERFACE/METHOD JSON: calls over HTTP. It heeds cordons and weights, but not routes."""

import json
import random
import sys
from datetime import UTC, datetime
from urllib.request import Request, urlopen

from kazoo.client import KazooClient  # type: ignore

hosts, method, request = sys.argv[1:]
zookeeper = KazooClient(hosts)
zookeeper.start()
directory, weights = "/register/" + method.split("/")[0], {}
for address in zookeeper.get_children(directory):
    paths = f"{directory}/{address}", f"/roost/weights/{address}", f"/roost/cordons/{address}"
    found = (zookeeper.get(path)[0] if zookeeper.exists(path) else b'{"lifted": true}' for path in paths)
    node, rule, cordon = (json.loads(data) if data.startswith(b"{") else {} for data in found)
    expired = "until" in cordon and datetime.fromisoformat(cordon["until"]) < datetime.now(UTC)
    if "http" in node.get("protocols", []) and (expired or cordon.get("lifted")):
        weights[address] = (node | rule).get("weight", 100)
zookeeper.stop()
if not any(weights.values()):
    sys.exit(f"no provider of {method}")

address = random.choices(list(weights), list(weights.values()))[0]
headers = {"content-type": "application/json", "connect-timeout-ms": "3000"}
with urlopen(Request(f"http://{address}/{method}", request.encode(), headers)) as reply:
    print(reply.read().decode())
