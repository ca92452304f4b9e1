#!/usr/bin/env python3
"""Runs Roost beside gRPC, bare Asio and any other peers, and prints each row's ratio, target and verdict."""

import argparse
import json
import resource
import sys
from pathlib import Path

import chart
import costs
import speed
from contestants import Session
from processes import Failure
from results import Result, Row

GROUPS = {
    "core": [*speed.CORE, costs.CONNECTION_MEMORY],
    "wide": speed.WIDE,
    "tails": costs.TAILS,
    "growth": costs.GROWTH,
    "by name": speed.BY_NAME,  # Last, so that ZooKeeper runs beside no other row.
}


def take(row: Row, session: Session) -> Result:
    try:
        return row.take(session)
    except Failure as failure:
        return Result(failure=str(failure))
    except ZeroDivisionError:
        return Result(failure="a run finished no call; try more --seconds")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the directory of echo-roost, echo-grpc, echo-bare and roost")
    parser.add_argument("--seconds", type=float, default=1, help="the length of each run (default: 1)")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs of each contestant (default: 3)")
    parser.add_argument("--only", action="append", metavar="TEXT",
                        help="run only the rows whose 'group: name' contains this; may be repeated")
    parser.add_argument("--peer", type=Path, action="append", default=[], metavar="PROGRAM",
                        help="in the core rows, also run an outside program that has the same command line")
    parser.add_argument("--json", action="store_true", help="print JSON, and the table on standard error")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the rates of the core rows")
    arguments = parser.parse_args()
    rows = [(group, row) for group, members in GROUPS.items() for row in members
            if any(text in f"{group}: {row.name}" for text in arguments.only or [""])]
    if not rows or arguments.rounds < 1 or arguments.seconds <= 0:
        parser.error("there is nothing to run")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    table = sys.stderr if arguments.json else sys.stdout
    results: dict[tuple[str, str], Result] = {}
    with Session(arguments.programs, arguments.peer, arguments.seconds, arguments.rounds) as session:
        print(f"Server on core {session.cores[0]}, client on core {session.cores[-1]}; the median of "
              f"{session.rounds} runs of {session.seconds:g} s. Targets are in brackets.\n", file=table)
        for group, row in rows:
            result = results[group, row.name] = take(row, session)
            print(f"{f'{group}: {row.name}':40}{result}", file=table, flush=True)

    met = sum(result.verdict == "met" for result in results.values())
    print(f"\n{met} of {len(results)} rows met their targets.", file=table)
    if arguments.json:
        print(json.dumps({"seconds": arguments.seconds, "rounds": arguments.rounds,
                          "rows": [{"group": group, "name": name} | result.to_json()
                                   for (group, name), result in results.items()]}, indent=2))
    if arguments.chart:
        arguments.chart.write_text(chart.draw({name: result for (group, name), result in results.items()
                                               if group == "core" and result.unit == "calls/s"}))
    return 0 if met == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
