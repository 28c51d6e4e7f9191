import unittest

from cart import total


class Total(unittest.TestCase):
    def test_prices_are_added(self):
        self.assertEqual(total([300, 450]), 750)
