"""The docs show only code that is compiled, settings that exist, and links that lead somewhere."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def unindented(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines())


class Docs(unittest.TestCase):
    def test_each_snippet_comes_from_an_example(self) -> None:
        examples = [unindented(file.read_text()) for file in (ROOT / "examples").rglob("*") if file.is_file()]
        blocks = re.compile(r"```(?:cpp|proto|cmake)\n(.*?)```", re.DOTALL)
        snippets = [snippet for page in PAGES for snippet in blocks.findall(page.read_text())]
        self.assertTrue(snippets)
        for snippet in snippets:
            self.assertTrue(any(unindented(snippet) in example for example in examples), snippet)

    def test_the_tables_of_settings_match_the_programs(self) -> None:
        program = Path(os.environ["PROGRAMS"], "roost-monitor")
        text = subprocess.run([program, "--help"], capture_output=True, text=True, check=True).stdout
        real = dict(re.findall(r"--([a-z-]+) (?:TEXT|NUMBER|DURATION|BOOLEAN)(?:=| \[)?([^\s\]]*)", text))
        tables = (ROOT / "docs/settings.md").read_text() + (ROOT / "docs/monitor.md").read_text()
        self.assertEqual(dict(re.findall(r"^\| `([a-z-]+)` \| (?:`([^`]*)`)? ?\|", tables, re.MULTILINE)), real)

    def test_each_link_leads_to_a_file_and_a_heading(self) -> None:
        for page in PAGES:
            for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page}: {name}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                    self.assertIn(anchor, [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], page)

    def test_the_readme_lists_every_page(self) -> None:
        for page in PAGES[1:]:
            self.assertIn(f"](docs/{page.name}) |", PAGES[0].read_text())


if __name__ == "__main__":
    unittest.main()
