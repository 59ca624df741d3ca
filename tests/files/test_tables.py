import csv
import io
import random
from fractions import Fraction

import openpyxl
import pandas as pd
import pytest

import cpfl_opt as cp
from cpfl_opt.files.tables import Layout, rows_in

SILO = {"theta": 10, "lambda_": 8e-6, "alpha": 0.05, "beta": 0.2}
CLEAN = "name,samples,mean\nZürich,7500,0.66\nSão Paulo,52,-1.074\nGenève,3,2\n"
AGENTS = [
    {"name": "Zürich", "samples": 7500, "mean": 0.66},
    {"name": "São Paulo", "samples": 52, "mean": -1.074},
    {"name": "Genève", "samples": 3, "mean": 2},
]


@pytest.fixture
def load(tmp_path):
    def load(content, **parameters):
        path = tmp_path / "agents.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cp.load(path, **({} if "theta" in parameters else {"sampling_variance": 1}) | parameters)

    return load


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("name,samples,mean", "NAME, Samples ,Mean"),
        CLEAN.replace("-", "\u2212").replace("7500", "7\u00a0500"),
        "Mean radon, by county; 2020\n\n" + CLEAN,
        "Mean\n" + CLEAN,
        CLEAN + "# the end, for now\n",
        ",name,samples,mean\n0,Zürich,7500,0.66\n1,São Paulo,52,-1.074\n2,Genève,3,2\n",
        CLEAN.removeprefix("name"),
    ],
)
def test_ways_of_saving_one_table(load, content):
    assert load(content).to_dict()["agents"] == AGENTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("name,mean\n\n", "no rows"),
        ("name,mean\na,1\n\nb,NaN\n", "row 4, column 'mean' must be finite, not NaN"),
        ("name,mean\na,-inf\n", "row 2, column 'mean' must be finite"),
        ("name,mean\na,1e999999999\n", "row 2, column 'mean' is outside the range"),
        ("name,mean\na,1e-400\n", "too close to 0"),
        ("name,mean\na,one\n", "row 2, column 'mean' must be a number, not 'one'"),
        ("name,samples,mean\na,1,1\nb,0,1\n", "row 3, column 'samples' must be positive, not 0"),
        ("name,mean\na,1\nb,2\na,3\n", "row 4: the name 'a' is repeated from row 2"),
        ("name,mean\na,1\n,2\n", "row 3, column 'name' is blank"),
        ("x1,x2\n1,2\n3\n", "row 3, column 'x2' is blank"),
        ("x1,x2\n1,2\n3,4,5\n", "row 3 has more cells"),
        ("mean\n1,5\n", "row 2 has more cells"),
        ("x1,x3\n1,2\n", "coordinate 2 is not"),
        ("mean,x1\n1,2\n", "both 'mean' and 'x1'"),
        ("mean,Mean\n1,2\n", "occurs 2 times"),
        ("name,height\na,1\n", "no column holds the means"),
        ("1,2\n3,4\n", "no column holds the means"),
        ("name,sampels,mean\na,5,1\n", "'sampels' is not 'samples'"),
        ("name,mean,budget\na,1,2\n", "only a silo game"),
        ("name,mean\na,1\nb,2\nTOTAL:,3\n", "row 4: 'TOTAL:' looks like a totals row"),
        ("name,mean\nTotal,3\na,1\nb,2\n", "row 2: 'Total' looks like a totals row"),
        ("id,county,mean\n1,a,1\n2,b,2\n,Average,1.5\n", "row 4: 'Average' looks like a totals row"),
        ("county,samples,mean\na,1,1\nb,3,2\n,4,1.75\n", "row 4 looks like a totals row"),
        ('name,samples,mean\na,"7,500",0.5\n', "row 2, column 'samples': '7,500' may mean 7500 or 7.5"),
        ("name;samples;mean\na;7.500;0,5\n", "'7.500' may mean 7500 or 7.5"),
        ("name\tsamples\tmean\na\t7.500\t0,5\n", "'7.500' may mean"),
        ("name;samples;mean\na;7.500;1\n", "'7.500' may mean"),
        ("name;mean\na;0,5\nb;1.074\n", "'1.074' may mean"),
        ('name,mean\n"a,1\nb,2\n', "quotation mark"),
        (b"PK\x03\x04broken", "cannot be read as a workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
    ],
)
def test_refusals_name_file_place_and_cause(load, content, message):
    with pytest.raises(cp.InputError, match=r"agents\.csv: ") as refusal:
        load(content)
    assert message in str(refusal.value)


def test_separators_are_read_once_the_mark_is_known(load):
    assert load("samples;mean\n7.500;1.234,5\n", decimal="comma").to_dict()["agents"] == [
        {"name": "1", "samples": 7500, "mean": 1234.5}
    ]
    assert load("samples;mean\n7.500;1\n", decimal="point").samples.tolist() == [7.5]
    assert load('samples,mean\n"7,500",1\n"1,200,000",2\n').samples.tolist() == [7500, 1200000]
    assert load("mean\n1,5\n2\n", decimal="comma").means.tolist() == [[1.5], [2]]


def test_numbers_mean_the_decimal_typed(load):
    typed = [
        "0.1",
        "1/3",
        "0.10000000000000000001",
        "9007199254740993",
        "0.30000000000000004",
        "5e-324",
        "0.0",
    ]
    assert list(load("mean\n" + "\n".join(typed)).exact_means) == list(map(Fraction, typed))


def test_columns_are_picked_and_never_guessed(load):
    table = "town,n,x2,x1,lat\na,2,1,2,3\nb,3,4,5,6\n"
    with pytest.warns(UserWarning, match="'n' is not read"):
        assert load(table).means.tolist() == [[2, 1], [5, 4]]
    game = load(table, name_column="Town", samples_column="n", mean_columns="lat,x1")
    assert game.to_dict()["agents"][1] == {"name": "b", "samples": 3, "mean": [6, 5]}
    with pytest.raises(cp.InputError, match="did you mean 'town'"):
        load(table, name_column="twon")


def test_a_blank_budget_is_none(load):
    assert load("name;samples;budget\na;5;0,3\nb;6;\nc;7\n", **SILO).budgets == (Fraction(3, 10), None, None)
    assert load("name,samples,budget\na,5,\n", **SILO).budgets == (None,)
    with pytest.raises(cp.InputError, match="row 3, column 'budget' must not be negative"):
        load("samples,budget\n5,\n6,-1\n", **SILO)


def test_names_that_only_resemble_totals_or_numbers_stay(load):
    names = ["007", "1.0", "NA", "Total Energies", "#1", "Sumter"]
    assert load("name,mean\n" + "".join(f"{name},1\n" for name in names)).names == names


def test_a_stated_encoding(load):
    assert load("name,mean\nŁódź,1\n".encode("cp1250"), encoding="cp1250").names == ["Łódź"]
    with pytest.raises(cp.InputError, match="unknown encoding"):
        load(CLEAN, encoding="klingon")


def test_a_workbook(load):
    rows = [
        ["Survey"],
        [],
        [None, "Name", "Mean"],
        [None, "007", 0.1, None, "a note"],
        [],
        [None, 1.0, 1.074],
    ]
    data = workbook(Notes=[["nothing here"]], Data=rows, Old=[["mean"], [5]])
    assert [(a["name"], a["mean"]) for a in load(data).to_dict()["agents"]] == [("007", 0.1), ("1", 1.074)]
    assert load(data, sheet="old").means.tolist() == load(data, sheet=3).means.tolist() == [[5]]
    with pytest.raises(cp.InputError, match="did you mean 'Data'"):
        load(data, sheet="Date")
    with pytest.warns(UserWarning, match="read the sheet 'A'"):
        load(workbook(A=rows, B=rows))
    with pytest.raises(cp.InputError, match="row 7, column 'Mean' is blank"):
        load(workbook(Data=[*rows, [None, "c"]]))


@pytest.mark.parametrize("cell", ["#DIV/0!", "=1/4"])
def test_a_failed_formula_is_not_a_blank_budget(load, cell):
    with pytest.raises(cp.InputError, match="row 3, column 'budget'"):
        load(workbook(Data=[["samples", "budget"], [5, 1], [6, cell]]), **SILO)


def test_a_data_frame():
    frame = pd.DataFrame({"samples": [2**53 + 1, 3], "budget": [0.3, None]}, index=["a", "b"])
    assert cp.load(frame.astype({"budget": "float32"}), **SILO).to_dict()["agents"] == [
        {"name": "a", "samples": str(2**53 + 1), "budget": 0.3},
        {"name": "b", "samples": 3},
    ]
    with pytest.raises(cp.InputError, match="row 2, column 'mean' is blank"):
        cp.load(pd.DataFrame({"mean": [1, None]}), sampling_variance=1)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_long_random_tables_read_back_with_their_row_numbers(tmp_path, delimiter):
    rng = random.Random(delimiter)
    written, numbers = [], []
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(["who", "y"])
        for number in range(2, 2500):
            row = (
                []
                if rng.random() < 0.001
                else ["é" + "".join(rng.choices('a,;"\n|中', k=4)) + "ß", rng.random()]
            )
            writer.writerow(row)
            written += [row] * bool(row)
            numbers += [number] * bool(row)
    rows = rows_in(io.BytesIO((tmp_path / "rows.csv").read_bytes()), Layout(["who", "y"]))
    assert list(map(list, zip(rows.filled(0), rows.floats(1), strict=True))) == written
    assert rows.row_numbers.tolist() == numbers


def test_a_silo_file_does_not_default_its_samples_beside_an_unread_column(tmp_path):
    (path := tmp_path / "silos.csv").write_text("name,data\na,7500\nb,2000\n")
    with pytest.raises(cp.InputError, match="if 'data' holds them"):
        cp.load(path, **SILO)


def test_rows_as_long_as_a_model_s_weights(load):
    weights = [[at / 7 + row for at in range(8000)] for row in range(2)]
    lines = [[f"x{at + 1}" for at in range(8000)], *weights]
    assert load("\n".join(",".join(map(str, line)) for line in lines)).means.tolist() == weights


def test_a_title_in_brackets_is_not_json(tmp_path):
    (tmp_path / "agents").write_text("[draft]\nmean\n1\n", encoding="utf-16")
    assert cp.load(tmp_path / "agents", sampling_variance=1).size == 1
