#!/usr/bin/env python3
"""Buys a book through `roost proxy`, with nothing but the standard library."""

import argparse
import json
import sys
import urllib.error
import urllib.request

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("title")
parser.add_argument("--proxy", default="127.0.0.1:8080")
parser.add_argument("--timeout-ms", default="3000")
arguments = parser.parse_args()

order = json.dumps({"title": arguments.title, "copies": 1}).encode()
headers = {"content-type": "application/json", "connect-timeout-ms": arguments.timeout_ms}
request = urllib.request.Request(f"http://{arguments.proxy}/bookshop.Checkout/Buy", order, headers)
try:
    with urllib.request.urlopen(request) as reply:
        receipt = json.load(reply)
    print(f"paid {receipt['cents']} cents; {receipt.get('copiesLeft', 0)} left")
except urllib.error.HTTPError as failure:
    error = json.load(failure)
    sys.exit(f"{error['code']}: {error['message']} ({error['execution']})")
