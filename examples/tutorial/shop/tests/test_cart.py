import unittest

from cart import total


class Total(unittest.TestCase):
    def test_prices_are_added(self) -> None:
        self.assertEqual(total([300, 450]), 750)
