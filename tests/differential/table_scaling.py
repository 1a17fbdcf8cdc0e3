"""Scales the records of an example to a long table, in distributions that trigger an engine's fast paths."""

import re
from datetime import date, datetime, timedelta
from random import Random

from tests.differential.values import FIELDS

_YEAR, _DIGIT = re.compile("2024|2001"), re.compile("[1-9]")
_DAY = re.compile(r"202[345]-[0-9]{2}-(?:[01][0-9]|2[0-8])")


def scale_table(name, records, fields, row_count, seed):
    """Return the columns of a long table. Each has its own seed, so it is stable while others are shrunk."""
    random = Random(f"{seed} {name}")
    subjects = _draw_subjects(records, name, row_count, Random(seed), random)
    numbers = list(range(1, len(subjects) + 1))
    if random.random() < 0.5:
        random.shuffle(numbers)
    columns = {"ID": subjects, "N": numbers, "K": _draw_visits(subjects, random)}
    for field in fields:
        if field not in columns:
            base_values = [record[field] for record in records] or [None]
            columns[field] = _draw_cells(
                base_values, FIELDS[field], subjects, Random(f"{seed} {name} {field}"), varied=seed % 3 > 0
            )
    if len({record["N"] for record in records}) < len(records):  # some records merge into one row
        columns = {
            field: cells + (cells[::3] if field in ("ID", "N", "K") else [None] * len(cells[::3]))
            for field, cells in columns.items()
        }
    return {field: columns[field] for field in fields}


def _draw_subjects(records, name, row_count, shared, random):
    """Draw the subject of each record. The tables of one example share most subjects."""
    each, form = shared.choice([1, 1, 3, 8, 8, 40]), shared.choice(["s{}", "{:06}", "STUDY-01-701-{:06}"])
    subject_pool = [form.format(number) for number in range(max(row_count // each, 2))]
    subject_pool += [None] * any(record["ID"] is None for record in records)
    if name == "B":
        subjects = random.sample(subject_pool, len(subject_pool) * random.choice([9, 10]) // 10)
    elif random.random() < 0.4:
        subjects = subject_pool * each
    else:
        subjects = random.choices(subject_pool, k=row_count)
    order = random.choice(["sorted", "sorted", "all but the last", "together", "shuffled", "shuffled"])
    random.shuffle(subjects)
    if order != "shuffled":
        subjects.sort(key=lambda subject: (subject or "")[:: -1 if order == "together" else 1])
    return subjects[1:] + subjects[:1] if order == "all but the last" else subjects


def _draw_visits(subjects, random):
    if random.random() < 0.6:
        return random.choices([1, 2, 3], k=len(subjects))
    seen = dict.fromkeys(subjects, 0)
    return [seen.update({subject: seen[subject] + 1}) or seen[subject] for subject in subjects]


def _draw_cells(base_values, kind, subjects, random, *, varied):
    """Draw cells whose cardinality ranges from a few values to nearly unique: shuffled, in runs or sorted."""
    row_count = len(subjects)
    distinct_count = random.choice([0, 0, 30, row_count // 20, row_count // 3, row_count] if varied else [0, 0, 0, 10])
    pool = base_values + [
        _perturb_value(value, kind, random) for value in random.choices(base_values, k=distinct_count)
    ]
    cells = pool[:row_count] if distinct_count == row_count else random.choices(pool, k=row_count)
    layout = random.choice(["random"] * 5 + ["by subject", "by subject", "sorted", "late", "once"])
    if layout == "by subject":
        value_by_subject = dict(zip(subjects, cells, strict=True))
        return [value_by_subject[subject] for subject in subjects]
    if layout == "sorted":
        return sorted(cells, key=lambda cell: (cell is not None, cell), reverse=random.random() < 0.3)
    if layout == "late":  # the head of the column says nothing about the rest
        return [base_values[0]] * (row_count // 2) + cells[row_count // 2 :]
    if layout == "once":  # no sample is likely to hold the odd values
        cells = [base_values[0]] * row_count
        for value in base_values:
            cells[random.randrange(row_count)] = value
    return cells


def _perturb_value(value, kind, random):
    """Return another value of the same format."""
    step = int(random.random() * 30_000)
    if value is None or (kind in ("int", "float") and abs(value) > 2**60):
        return value
    if kind == "int":
        return value + step
    if kind == "float":
        return round(value + step / 100, 3) if step % 4 else value + random.random()
    if kind == "datetime" and value.startswith("202"):
        return (datetime.fromisoformat(value) - timedelta(seconds=step * 61)).isoformat()
    if kind in ("date", "iso") and _DAY.match(value):
        return str(date.fromisoformat(value[:10]) - timedelta(step)) + value[10:]
    if kind in ("date", "datetime", "iso", "typed"):
        return _YEAR.sub(str(2096 - step % 48 * 4), value)
    return f"{value}{step}" if kind == "str" else _DIGIT.sub(str(step + 1), value, count=1)
