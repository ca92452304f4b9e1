#!/usr/bin/env python3
"""call_by_name.py ZOOKEEPER INTERFACE/METHOD JSON: finds a provider, and calls it over HTTP."""

import json
import random
import sys
import urllib.request

from kazoo.client import KazooClient  # type: ignore

hosts, method, request = sys.argv[1:]
zookeeper = KazooClient(hosts)
zookeeper.start()

directory = "/register/" + method.split("/")[0]
weights = {}
for address in zookeeper.get_children(directory):
    data = zookeeper.get(f"{directory}/{address}")[0]
    node = json.loads(data) if data.startswith(b"{") else {}
    if "http" in node.get("protocols", []) and not zookeeper.exists(f"/roost/cordons/{address}"):
        weights[address] = node.get("weight", 100)
zookeeper.stop()
if not any(weights.values()):
    sys.exit(f"no provider of {method}")

address = random.choices(list(weights), list(weights.values()))[0]
headers = {"content-type": "application/json", "connect-timeout-ms": "3000"}
with urllib.request.urlopen(urllib.request.Request(f"http://{address}/{method}", request.encode(), headers)) as reply:
    print(reply.read().decode())
