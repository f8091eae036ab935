"""What every interop test starts from."""

import unittest

from dev import Dev


class Case(unittest.TestCase):
    """All tests share one server and run at once, so each uses names of its own."""

    dev: Dev
    maxDiff = None
