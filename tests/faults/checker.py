"""Reads the record of every call of a chaos run, and names each broken promise."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

# How long after its deadline a call may end, since its process shares the machine with the whole cluster.
SLACK = 1.0


@dataclass(frozen=True)
class Ending:
    call: str
    method: str
    began: float
    ended: float
    code: str
    execution: str
    answer_to: str  # The call that its reply names, or "-".


@dataclass(frozen=True)
class Record:
    begun: list[str]
    endings: list[Ending]
    runs: Counter[str]
    timeout: float
    calm: list[tuple[float, float]]  # Every call that lies within one of these must succeed.

    @staticmethod
    def read(callers: list[str], servers: list[str], timeout: float, calm: list[tuple[float, float]]) -> "Record":
        lines = [line.split() for text in callers for line in text.splitlines()]
        endings = [Ending(call, method, float(began), float(ended), *rest)
                   for call, method, began, ended, *rest in (words for words in lines if len(words) > 1)]
        return Record([words[0] for words in lines if len(words) == 1], endings,
                      Counter(call for text in servers for call in text.split()), timeout, calm)

    def in_calm(self, ending: Ending) -> bool:
        return any(start <= ending.began and ending.ended <= end for start, end in self.calm)


def broken_promises(record: Record) -> Iterator[str]:
    times = Counter(ending.call for ending in record.endings)
    yield from (f"{call} completed {times[call]} times" for call in record.begun if times[call] != 1)
    for ending in record.endings:
        runs, succeeded = record.runs[ending.call], ending.code == "OK"
        for broken, promise in (
                (ending.ended > ending.began + record.timeout + SLACK, "ended after its deadline"),
                (succeeded and ending.answer_to != ending.call, "got another call's reply"),
                (ending.method == "Charge" and runs > 1, "is a write that ran twice"),
                (ending.execution == "did_not_run" and runs > 0, "ran, and was said not to have"),
                (ending.execution == "ran" and runs == 0, "was said to have run, and did not"),
                (not succeeded and record.in_calm(ending), "failed though a healthy provider was within reach")):
            if broken:
                yield f"{ending.call} {promise}: {ending}"
