"""Seeded files for the readers, sound and damaged, each with what an independent reading makes of it."""

import csv
import io
import json
import re
import zipfile
from copy import deepcopy
from decimal import Decimal
from fractions import Fraction

import numpy as np
import openpyxl

NAMES = ["a", "B 2", "007", "1.0", "NA", "Zürich", "北京", "x,y", "p;q", 'say "hi"', "two\nlines", "R+D-lab"]
NAMES += ["O'Hare", "~{<:Ky~}", "Sumter", "#1", "=A1", "[north]", "BMI"]
NUMERALS = ["0", "-0.5", "1.074", "12", "7500", "1e-7", "2.5E+10", "0.30000000000000004", "1234.5"]
NUMERALS += ["9007199254740993", "1.000000000000000056e-01", "0.10000000000000000001"]
DOCUMENTS = [
    {
        "game": "hedonic",
        "sampling_variance": 13,
        "prior_variance": 0.5,
        "agents": [{"name": "a", "samples": 2, "mean": [1, 0]}, {"name": "b", "mean": [2.5, "1/3"]}],
        "apart": [["a", "b"]],
    },
    {"format": 1, "game": "hedonic", "sampling_variance": 2, "agents": [{"mean": 1}, {"mean": 0.1}]},
    {
        "game": "silo",
        "theta": 10,
        "lambda": 8e-6,
        "alpha": 0.05,
        "beta": 0.2,
        "sharing": "size",
        "agents": [{"name": "a", "samples": 7500, "budget": 0.4}, {"name": "b", "samples": 3000}],
        "together": [["a", "b"]],
        "description": "two",
    },
    {
        "game": "table",
        "agents": ["a", "b", "c"],
        "values": [{"coalition": ["a", "b"], "value": 3}, {"coalition": ["a", "c"], "payoffs": [1, 2]}],
    },
    {"game": "table", "agents": ["a", "b"], "values": [0, 1, 2.5, 4]},
    {
        "game": "density",
        "sampling_variance": 10,
        "prior_variance": 0,
        "samples": 100,
        "density": [
            {"family": "normal", "weight": 0.5, "mean": 0, "sd": 1},
            {"family": "histogram", "weight": 0.5, "edges": [0, 1, 2], "masses": [0.25, 0.75]},
        ],
    },
]
NUMBERS = [*NUMERALS, "1e29", "1e-29", "1e49", "1e-49", "-1e99", "5e-324", "0." + "7" * 390]
VALUES = [*NUMBERS]
VALUES += ["null", "true", "false", "0", "-1", "1", "2", "0.5", '""', '"a"', '"1"', '"1/0"', '"2/3"', '"1,5"']
VALUES += ["[]", "{}", "[[]]", "[1]", "[1, 2]", '["a"]', '["a", "a"]', '[["a", "b"]]', '{"a": 1}', "[null]"]
VALUES += ["NaN", "-Infinity", "1e999999999", "1e-999999999", '"1e999999999"', "1e308", "1e99", "1e-320"]
VALUES += [
    "9" * 350,
    "9" * 5000,
    "0." + "3" * 5000,
    "1e" + "9" * 30,
    '"\\ud800"',
    '"\\u0000"',
    '"\\u001b[2J"',
]
VALUES += ["[" * depth + "1" + "]" * depth for depth in (3, 40, 70, 900, 5000)]
SNIPPETS = [
    b"",
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"-",
    b".",
    b"e9",
    b"0",
    b"9" * 12,
    b" ",
    b"\t",
]
SNIPPETS += [b"[", b"}", b"<", b"(", b"/", b"_", b"nan", b"\xef\xbb\xbf", b"#", b"ZZZ"]


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, length = rng.randrange(len(data) + 1), rng.choice([0, 0, 1, 1, 4, 30])
        new = rng.choice([*SNIPPETS, rng.randbytes(1), rng.randbytes(length), data[at : at + length] * 2])
        data = data[:at] if rng.random() < 0.03 else data[:at] + new + data[at + length :]
    return data


def restructured(document, rng):
    """JSON text with one or two parts replaced, removed, repeated or renamed."""
    root = [deepcopy(document)]
    for _ in range(rng.choice([1, 1, 2])):
        places = list(_places(root))
        numeric = [(holder, key) for holder, key in places if isinstance(holder[key], int | float)]
        holder, key = rng.choice(rng.choice([places, numeric or places]))
        action = rng.random() if holder is not root else 1
        if action < 0.1:
            del holder[key]
        elif action < 0.2 and isinstance(holder, list):
            holder.append(deepcopy(holder[key]))
        elif action < 0.2:
            holder[rng.choice(["name", "value", "payoffs", "budget", "samples", "instance", "x"])] = holder[
                key
            ]
        elif action < 0.6 and isinstance(holder[key], int | float):
            holder[key] = f"@{VALUES.index(rng.choice(NUMBERS))}@"
        else:
            holder[key] = f"@{rng.randrange(len(VALUES))}@"
    return re.sub(r'"@(\d+)@"', lambda match: VALUES[int(match[1])], json.dumps(root[0])).encode()


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def says_the_same(given, saved, key=None):
    """Whether all that a document gives stands in what the game saves."""
    if isinstance(given, dict):
        if key is None and "game" not in given and "instance" in given:
            return says_the_same(given["instance"], saved)
        stated = {name: entry for name, entry in given.items() if entry not in (None, "", [])}
        return all(name in saved and says_the_same(stated[name], saved[name], name) for name in stated)
    if isinstance(given, list) and not isinstance(saved, list):
        return len(given) == 1 and says_the_same(given[0], saved, key)
    if key in ("apart", "together"):
        return {frozenset(map(str, group)) for group in given} == set(map(frozenset, saved))
    if key in ("coalition", "payoffs"):  # saved in the agents' order
        values = given.values() if isinstance(given, dict) else given
        return sorted(map(str, map(exact, values))) == sorted(map(str, map(exact, saved)))
    if isinstance(given, list):
        first = key == "values" and not isinstance(saved[0], dict)  # entry 0 is ignored
        return len(given) == len(saved) and all(map(says_the_same, given[first:], saved[first:]))
    return exact(given) == exact(saved)


def exact(entry):
    """A number, however it is spelt. Other text is taken in any letter case."""
    if re.search(r"e-?\d{5}", str(entry)):
        return entry
    try:
        top, _, bottom = str(entry).partition("/")
        return Fraction(Decimal(top)) / Fraction(Decimal(bottom or 1))
    except (ArithmeticError, ValueError):
        return str(entry).strip().casefold()


def agent_rows(rng):
    """The header and the rows of a hedonic game."""
    means = rng.choice([["mean"], ["x1", "x2"], ["mean_1", "mean_2", "mean_3"]])
    names = rng.sample(NAMES, rng.randint(1, 5))
    samples = ["1", "52", "7500", "2.5", "1.125"]
    rows = [[name, rng.choice(samples), *rng.choices(NUMERALS, k=len(means))] for name in names]
    return ["name", "samples", *means], rows


def respelt(header, rows, rng):
    """The table as some program might save it, and whether its numbers can be read in one way only."""
    delimiter = rng.choice(",,;\t|")
    commas = delimiter != "," and rng.random() < 0.4
    rows = [[name, *(cell.replace(".", "," if commas else ".") for cell in cells)] for name, *cells in rows]
    unclear = any(re.fullmatch(r"\d[.,]\d{3}", cell) for row in rows for cell in row[1:])
    table = _rearranged(header, rows, rng)
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = rng.choice(["\n", "\r\n"])
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(
        table
    )
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), not unclear


def workbook(header, rows, rng):
    book = openpyxl.Workbook()
    for row in _rearranged(header, [[name, *map(_cell, cells)] for name, *cells in rows], rng):
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(data := io.BytesIO())
    return data.getvalue()


def _cell(numeral):
    return float(numeral) if len(numeral) < 15 else numeral


def _rearranged(header, rows, rng):
    table = [[rng.choice([str.lower, str.upper, str.title])(name) for name in header], *rows]
    if rng.random() < 0.3:
        table = [
            [*row, "note" if at else rng.choice(["BMI", "ID3", "MZ", "region"])]
            for at, row in enumerate(table)
        ]
    order = rng.sample(range(len(table[0])), len(table[0]))
    table = [[row[at] for at in order] for row in table]
    for _ in range(rng.choice([0, 0, 2])):
        table.insert(rng.randint(0, len(table)), rng.choice([[], [""] * len(order)]))
    return rng.choice([[], [], [["Sites, by name; 2020"]], [["[draft]"], []]]) + table


def plain_rows(data):
    """The rows of a table that is beyond doubt, or None."""
    lines = data.decode("latin-1").split("\n")
    row = re.compile(r"([a-z]\w*),([1-9]\d{0,20}),(-?\d{1,30}(?:\.\d{1,30})?(?:e\d)?)", re.ASCII)
    found = [row.fullmatch(line) for line in lines[1:] if line]
    return (
        [list(match.groups()) for match in found] if lines[0] == "name,samples,mean" and all(found) else None
    )


def with_damaged_part(data, rng):
    """A sound archive around damaged XML."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
        for name in old.namelist():
            part = old.read(name)
            if name == victim and (numbers := list(re.finditer(rb'(?<=["A-Z>])\d+(?=["<])', part))):
                number, new_number = (
                    rng.choice(numbers),
                    rng.choice([0, 99, 2**31, 2**32 - 1, 10**12, 10**30]),
                )
                lie = part[: number.start()] + b"%d" % new_number + part[number.end() :]
                part = rng.choice([lie, damaged(part, rng)])
            new.writestr(name, part)
    return saved.getvalue()


def array_file(rng):
    """A .npy file, whose header may lie."""
    dtype = rng.choice(["<f8", ">f8", "<f4", "<f2", "<i8", "<u8", "|i1"])
    header = {"descr": repr(dtype), "fortran_order": "False", "shape": rng.choice(["(4,)", "(8,)", "(1, 8)"])}
    lies = {
        "descr": [
            "'|O'",
            "'<c16'",
            "'<U2'",
            "[('a', '<f8')]",
            "('<f8', (2,))",
            "'<f3'",
            "'|b1'",
            "7",
            "[]",
            "()",
        ],
        "fortran_order": ["True", "None", "{[]: 1}"],
        "shape": [
            "()",
            "(-4,)",
            "(-1, -4)",
            "(0,)",
            "(16,)",
            f"({2**28},)",
            f"({2**40},)",
            f"({2**99},)",
            "4",
        ],
    }
    if (key := rng.choice([*lies, None, None])) is not None:
        header[key] = rng.choice([*lies[key], "(" * 300 + ")" * 300, "-" * 5000 + "1"])
    text = ("{" + "".join(f"'{key}': {entry}, " for key, entry in header.items()) + "}\n").encode()
    values = np.array([0, *(rng.randrange(100) for _ in range(7))], dtype=dtype)
    count = 4 if header["shape"] == "(4,)" else 8
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text + values[:count].tobytes()
