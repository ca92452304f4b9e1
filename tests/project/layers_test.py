"""The layer check passes on this project, and catches each kind of breach."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def check(root: Path) -> "subprocess.CompletedProcess[str]":
    command = [sys.executable, ROOT / "tools/scripts/check_layers.py", root]
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)


class Layers(unittest.TestCase):
    def test_the_project_keeps_to_them(self) -> None:
        result = check(ROOT)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_each_breach_is_named(self) -> None:
        for name, line, why in [
            ("rpc-core/src/wire/a.cpp", '#include "io/dialer.h"', "wire may not depend on io"),
            ("rpc-core/src/client/a.h", '#include "roost/server/service.h"', "client may not depend on server"),
            ("rpc-core/src/call/a.h", '#include "roost/roost.h"', "call may not depend on runtime"),
            ("monitor/src/judge/a.h", "#include <boost/asio/post.hpp>", "judge does no I/O"),
            ("registry/src/directory/a.cpp", "#include <zookeeper/zookeeper.h>", "private files of zk"),
            ("rpc-core/include/roost/io/a.h", '#include "io/dialer.h"', "needs a private one"),
            ("rpc-core/src/misc/a.h", "", "not a known part"),
        ]:
            with self.subTest(why), tempfile.TemporaryDirectory() as root:
                file = Path(root, name)
                file.parent.mkdir(parents=True)
                file.write_text(line)
                result = check(Path(root))
                self.assertEqual(result.returncode, 1)
                self.assertIn(why, result.stderr)


if __name__ == "__main__":
    unittest.main()
