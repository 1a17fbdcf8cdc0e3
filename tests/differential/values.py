"""Random values and tables. Every pool is small, so that ties and matches are common."""

from random import Random

TYPES = ("str", "int", "float", "date", "datetime")

# For each kind of value: typical values, then edge cases. A kind that is not in TYPES is text.
POOLS = {
    "str": (
        ["a", "b", "ab", "B", "abc def", "Y", "crohn's 2nd (x-y)", "A_1", "10", "9"],
        [
            " ",
            "é",
            "ß µ",
            "a,b",
            'say "x"',
            "a\nb",
            "😀x",
            "\uffff",
            "NA",
            "%",
            "a\\",
            "x\u00a0y  z ",
            "$1",
            "{a}",
            "ǆ",
        ],
    ),
    "int": ([1, 2, 3, 0, -1, 7, 12, 30, 100], [2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63), 2**62, 2**31]),
    "float": (
        [1.0, 2.0, 0.5, 2.675, -1.5, 0.1, 0.2, 114.37, 49.0, 0.0, -0.0, 3.0, 1.005, -66.835],
        [2.0**53, 2.0**63, -(2.0**63), 1e23, 1e-7, 1.7e308, -1.7e308, 5e-324, 2.0**50 + 0.25, 1e16, 8753033.315],
    ),
    "date": (
        ["2024-01-31", "2024-02-29", "2024-02-01", "2024-02-14", "2024-03-01", "2023-02-28", "2024-02-08"],
        ["0001-01-01", "9999-12-31", "1969-12-31", "1900-02-28", "2000-02-29", "2025-01-31"],
    ),
    "datetime": (
        ["2024-02-29T08:30:00", "2024-02-29T08:30:23", "2024-02-01T00:00:00", "2024-02-14T23:59:59"],
        ["0001-01-01T00:00:00", "9999-12-31T23:59:59", "1969-12-31T23:59:59", "2024-02-29T08:29:37"],
    ),
    "iso": (
        ["2024-02-14", "2024-02", "2024", "2024-02-29T08", "2024-02-29T08:30", "2024-02-01T00:00:00", "2024---15"],
        ["--03-15", "2024-02-29T-:30", "2023-02-29", "2024-13", "P3D", "2024-01/2024-03", "-", "0000", "9999", "0001"],
    ),
    "numeral": (["1", "01", "12", "2.0", "-0", "1e1", "+3", "02"], [".5", "1.5", " 1", ".inf", "1e999", "9" * 19, "x"]),
    "duration": (["P1D", "PT1.1H", "-PT0S", "P2W", "P1DT2H3M4,5S", "PT90M"], ["P1M", "PT", "P1.5DT1H", "p1d", "P1W1D"]),
    "typed": (
        ["04MAR2001", "mar2001", "20240229", "02/03/2024", "2024-02", "29feb2024"],
        ["4MAR2001", "30FEB2024", "13/01/2024", "01JAN0000", "04\u017fEP2001", "2024-02-30"],
    ),
}

FIELDS = {
    "ID": "str", "N": "int", "K": "int", "S": "str", "I": "int", "J": "int", "F": "float", "G": "float", "D": "date",
    "E": "date", "M": "datetime", "W": "datetime", "T": "iso", "U": "numeral", "L": "duration", "Q": "typed",
}  # fmt: skip
"""The kind of each field of every table. N numbers the records; ID and K repeat."""


def get_column_type(kind):
    return kind if kind in TYPES else "str"


class RandomSource:
    """The source of every random choice. Each example has its own rates of edge values, missing values and so on."""

    def __init__(self, random: Random):
        self.random = random
        self.edge_rate, self.missing_rate = self.choose([0, 0, 0.03, 0.3]), self.choose([0, 0.15, 0.15, 0.5])
        self.window_rate, self.call_rate = self.choose([0, 0, 0.5]), 0.2 * self.draw_bool(0.1)
        self.uses_new_features = self.draw_bool(0.1)
        """Whether to draw what 0.6.2 lacks. The reference refuses such an example, so only the properties test it."""

    def draw_bool(self, probability):
        return self.random.random() < probability

    def choose(self, choices):
        return self.random.choice(list(choices))

    def sample(self, choices, max_count, min_count=1):
        choices = list(choices)
        return self.random.sample(choices, min(len(choices), self.random.randint(min_count, max_count)))

    def draw_range(self, min_count, max_count):
        return range(self.random.randint(min_count, max_count))

    def draw_fields(self, probability, **fields):
        """Include each of `fields` with `probability`. A callable value is called only if its field is included."""
        return {
            name: value() if callable(value) else value for name, value in fields.items() if self.draw_bool(probability)
        }

    def draw_value(self, kind):
        if kind == "float" and self.draw_bool(0.2):
            return self.random.randint(-9999, 99999) / 100
        return self.choose(POOLS[kind][self.draw_bool(self.edge_rate)])

    def draw_cell(self, kind):
        return None if self.draw_bool(self.missing_rate) else self.draw_value(kind)

    def draw_table(self, row_count, subjects, unique=()):
        """Draw unordered records, and drop those that duplicate the fields in `unique`."""
        records = {}
        for number in self.random.sample(range(1, row_count + 1), row_count):
            record = {name: self.draw_cell(kind) for name, kind in FIELDS.items()}
            record |= {"ID": self.choose(subjects), "N": number, "K": self.random.randint(1, 3)}
            records.setdefault(tuple(record[name] for name in unique) or number, record)
        found = list(records.values())
        return sorted(found, key=lambda record: record["ID"] or "") if self.draw_bool(0.3) else found
