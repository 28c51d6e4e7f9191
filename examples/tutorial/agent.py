"""The agent of docs/tutorial.md. It plays every role from a script, and knows only that page's ticket and requests."""

import json
import os
import sys
from pathlib import Path

Result = dict[str, object]

SOURCE = Path("cart.py")
TESTS = Path("tests/test_cart.py")

DISCOUNT = '''def total(prices: list[int], percent_off: int = 0) -> int:
    """What a basket costs, in cents, rounded down."""
    return sum(prices) * (100 - percent_off) // 100
'''

DISCOUNT_TEST = """
    def test_a_percentage_is_taken_off(self) -> None:
        self.assertEqual(total([1200, 800], percent_off=25), 1500)
"""

LIMIT = """    if percent_off > 100:
        raise ValueError("a discount is at most 100%")
"""

LIMIT_TEST = """import unittest

from cart import total


class Limit(unittest.TestCase):
    def test_a_discount_is_at_most_everything(self) -> None:
        self.assertEqual(total([500], percent_off=100), 0)
        with self.assertRaises(ValueError):
            total([500], percent_off=101)
"""


def plan() -> Result:
    unit = {"title": "Let a basket take a discount", "kind": "code", "files": [str(SOURCE)], "criteria": [1]}
    return {"summary": "Give `total` a percentage to take off.", "criteria": ["25% off 2000 is 1500"], "units": [unit]}


def write_tests() -> Result:
    TESTS.write_text(TESTS.read_text() + DISCOUNT_TEST)
    return {"tests": [{"criterion": 1, "file": str(TESTS), "name": "test_a_percentage_is_taken_off"}]}


def implement(prompt: str) -> Result:
    if "Refuse a discount over 100%" in prompt:
        SOURCE.write_text(DISCOUNT.replace("    return", LIMIT + "    return"))
        Path("tests/test_limit.py").write_text(LIMIT_TEST)
        return {
            "title": "Refuse a discount over 100%",
            "summary": "A larger discount raises ValueError.",
        }
    if "Round down" in prompt:
        SOURCE.write_text(DISCOUNT)
        return {"summary": "Take the percentage off, and round down."}
    return {"blocked": "25% off 999 cents is 749.25. Which way should I round?"}


def main() -> None:
    prompt = sys.stdin.read()
    role = os.environ["PROOFRUN_ROLE"]
    if role == "plan":
        result = plan()
    elif role == "tests":
        result = write_tests()
    elif role == "implement":
        result = implement(prompt)
    else:
        result = {"findings": []}
    Path(os.environ["PROOFRUN_RESULT"]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
