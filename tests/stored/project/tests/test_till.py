import unittest

from till import Till


class TillTest(unittest.TestCase):
    def test_take(self):
        self.assertEqual(Till("1").take(2), 3)
