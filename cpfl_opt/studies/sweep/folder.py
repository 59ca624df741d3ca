"""A sweep's folder. Its plan and finished rows are in one SQLite file, so a kill loses or doubles nothing."""

import csv
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.named_rows import spreadsheet_text
from cpfl_opt.files.writing import open_text
from cpfl_opt.studies.sweep.plan import Plan
from cpfl_opt.studies.sweep.rows import Row

FORMAT = 1
JOURNAL = "sweep.sqlite"

_CACHE_KIB = 512


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @property
    def plan(self) -> Plan | None:
        """None until a sweep has begun."""
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version == 0:
            return None
        if version != FORMAT:
            raise InputError(f"the sweep's format is {version}, but this release reads format {FORMAT}")
        return Plan(**json.loads(self._database.execute("SELECT document FROM plan").fetchone()[0]))

    def adopt(self, plan: Plan) -> None:
        """Begin this plan, or go on with it. No other process can use the folder from now on."""
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        with self._database:
            self._database.execute("BEGIN EXCLUSIVE")
            if (held := self.plan) is None:
                self._database.execute("CREATE TABLE plan (document TEXT NOT NULL)")
                self._database.execute("CREATE TABLE rows (row INTEGER PRIMARY KEY, document TEXT NOT NULL)")
                self._database.execute(f"PRAGMA user_version = {FORMAT}")
            else:
                _require_same(held, plan)
                # A file that was missing at the start, such as a program's log, is never an input.
                plan = replace(plan, digests=held.digests)
            self._database.execute("DELETE FROM plan")
            self._database.execute("INSERT INTO plan VALUES (?)", [json.dumps(plan.to_dict())])

    def has(self, row: int) -> bool:
        return self._database.execute("SELECT 1 FROM rows WHERE row = ?", [row]).fetchone() is not None

    def add(self, rows: Iterable[Row]) -> None:
        """They are safe after the next `commit`."""
        self._database.executemany(
            "INSERT INTO rows VALUES (?, ?)", ((r["row"], json.dumps(r)) for r in rows)
        )

    def commit(self) -> None:
        self._database.commit()

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM rows").fetchone()[0])

    def rows(self) -> Iterator[Row]:
        return (
            json.loads(text) for (text,) in self._database.execute("SELECT document FROM rows ORDER BY row")
        )


@contextmanager
def journal_in(folder: Path, create: bool = False) -> Iterator[Journal]:
    try:
        if not (folder / JOURNAL).is_file():
            if not create:
                raise InputError(f"{folder}: it holds no sweep")
            folder.mkdir(parents=True, exist_ok=True)
            if any(not entry.name.startswith(".") and entry.suffix != ".toml" for entry in folder.iterdir()):
                raise InputError(
                    f"{folder}: it holds other files, and no sweep; choose a new or empty folder"
                )
        with closing(sqlite3.connect(folder / JOURNAL, timeout=0.5)) as database:
            database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            yield Journal(database)
    except sqlite3.Error as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise InputError(
            f"{folder}: {'another sweep is using it' if busy else f'{JOURNAL}: {error}'}"
        ) from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{folder}: it cannot be a sweep's folder: {error.strerror}") from None


def write_table(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    with open_text(path) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(entry: Any) -> Any:
    if isinstance(entry, bool):
        return str(entry).lower()
    return spreadsheet_text(entry) if isinstance(entry, str) else entry


def _require_same(held: Plan, plan: Plan) -> None:
    """Compared as text, since the order of a grid's keys decides the order of its rows."""
    differences = [
        "algorithms" if one.name == "methods" else one.name
        for one in fields(Plan)
        if one.compare and json.dumps(getattr(held, one.name)) != json.dumps(getattr(plan, one.name))
    ]
    if differences:
        raise InputError(f"it holds another plan, with other {' and '.join(differences)}")
    for file, digest in held.digests.items():
        if plan.digests.get(file) != digest:
            raise InputError(f"it holds another plan: {quoted(file)} has changed since the sweep began")
