"""The steps of docs/bookshop.md."""

import subprocess
import sys
import unittest

from stage import ROOT, Stage


class Bookshop(Stage):
    def buy(self, *words: str) -> str:
        command = [sys.executable, str(ROOT / "examples/bookshop/buy.py"), "--proxy", self.proxy.address, *words]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout

    def test_a_sale_a_canary_and_a_deadline(self) -> None:
        self.start_zookeeper()
        self.monitor()
        self.serve("bookshop-stock")
        self.serve("bookshop-prices")
        checkout = self.serve("bookshop-checkout")
        self.proxy = self.serve("roost", "proxy")
        for left in (2, 1, 0):
            self.assertEqual(self.buy("Walden"), f"paid 900 cents; {left} left\n")
        self.assertIn("failed_precondition: bookshop.Stock/Reserve: too few copies are left", self.buy("Walden"))

        canary = self.serve("bookshop-prices", "--tags", "track=canary", "--discount", "10")
        self.roost("route", "set", "bookshop.Prices", "track=canary", "20%")
        for cents in (1080, 1200):
            self.until(lambda: f"paid {cents} cents" in self.buy("Middlemarch"))
        canary.stop()

        self.serve("bookshop-prices", "--tags", "track=canary", "--lookup-time", "1m")
        self.roost("route", "set", "bookshop.Prices", "track=canary", "100%")
        self.until(lambda: "deadline_exceeded: bookshop.Prices/Quote: timed out after 2" in self.buy("Middlemarch"))
        self.assertIn("deadline_exceeded", self.buy("Middlemarch", "--timeout-ms", "500"))
        self.assertRegex(checkout.log, r"bookshop.Checkout/Buy from \S+ failed after .* trace=")
        self.roost("route", "set", "bookshop.Prices", "track=canary", "0%")
        self.until(lambda: "paid 1200 cents" in self.buy("Middlemarch"))


if __name__ == "__main__":
    unittest.main()
