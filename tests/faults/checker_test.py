"""The checker passes a sound record, and names each kind of fault that is planted in one."""

import unittest

from checker import Record, broken_promises

SOUND = "a\nb\na Charge 10 10.5 OK ran a\nb Get 1 3 DEADLINE_EXCEEDED may_have_run -\n"


def check(calls: str = SOUND, runs: str = "a b b") -> list[str]:
    return [text.split(":")[0] for text in broken_promises(Record.read([calls], [runs], 2, [(9, 20)]))]


class Checker(unittest.TestCase):
    def test_a_sound_record_passes(self) -> None:
        self.assertEqual(check(), [])

    def test_each_fault_is_named(self) -> None:
        for found, expected in (
                (check(SOUND + "c\n"), "c completed 0 times"),
                (check(SOUND + "a Charge 10 11 OK ran a\n"), "a completed 2 times"),
                (check(SOUND.replace("1 3", "1 5")), "b ended after its deadline"),
                (check(SOUND.replace("ran a", "ran b")), "a got another call's reply"),
                (check(runs="a a"), "a is a write that ran twice"),
                (check(SOUND.replace("may_have_run", "did_not_run")), "b ran, and was said not to have"),
                (check(runs=""), "a was said to have run, and did not"),
                (check(SOUND.replace("1 3", "11 13")), "b failed though a healthy provider was within reach")):
            self.assertEqual(found, [expected])


if __name__ == "__main__":
    unittest.main()
