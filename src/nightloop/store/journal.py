"""What outlives a run: one locked chain per problem, with an index that can be rebuilt from it."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from nightloop.errors import MachineError
from nightloop.store.blobs import Blobs
from nightloop.store.chain import Chain, Head
from nightloop.store.locks import hold

JOURNAL = "journal.jsonl"
INDEX_VERSION = 2
"""Raising it rebuilds every index, which is needed when old entries come to mean something else."""


class Index:
    """JSON values by kind and key. A lookup costs the same after ten nights or a thousand."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS entries (kind, key, value, PRIMARY KEY (kind, key))")

    def get(self, kind: str, key: str = "") -> Any:
        rows = self._database.execute("SELECT value FROM entries WHERE kind = ? AND key = ?", (kind, key))
        return next((orjson.loads(value) for (value,) in rows), None)

    def all(self, kind: str) -> list[Any]:
        rows = self._database.execute("SELECT value FROM entries WHERE kind = ? ORDER BY rowid", (kind,))
        return [orjson.loads(value) for (value,) in rows]

    def put(self, kind: str, key: str, value: object) -> None:
        self._database.execute("REPLACE INTO entries VALUES (?, ?, ?)", (kind, key, orjson.dumps(value)))

    def delete(self, kind: str, key: str) -> None:
        self._database.execute("DELETE FROM entries WHERE kind = ? AND key = ?", (kind, key))

    def clear(self) -> None:
        self._database.execute("DELETE FROM entries")


Fold = Callable[[Index, dict[str, Any]], None]


class OpenJournal:
    """The journal while its lock is held, with the index up to date."""

    def __init__(self, path: Path, index: Index, fold: Fold) -> None:
        self.index = index
        self._fold = fold
        if index.get("stamp") != _stamp(path):
            index.clear()
        self._chain = Chain(path, Head(**index.get("head") or {}))
        for line in self._chain.read():
            self._absorb(line.values)

    def add(self, identity: str, values: Mapping[str, Any]) -> None:
        """Append an entry unless one with that identity exists, so a resumed run can safely repeat it."""
        if not self.index.get("seen", identity):
            self._absorb(self._chain.append({"id": identity, **values}).values)

    def _absorb(self, values: dict[str, Any]) -> None:
        self._fold(self.index, values)
        self.index.put("seen", values["id"], True)
        self.index.put("head", "", asdict(self._chain.head))
        self.index.put("stamp", "", _stamp(self._chain.path))


class Journal:
    def __init__(self, folder: Path, fold: Fold) -> None:
        self.path = folder / JOURNAL
        self.blobs = Blobs(folder / "blobs")
        self._index_file = folder / "index.sqlite"
        self._fold = fold

    @contextmanager
    def open(self) -> Iterator[OpenJournal]:
        with hold(self.path.with_name(".journal.lock"), f"The journal {self.path}"):
            try:
                with closing(self._connect()) as database, database:
                    yield OpenJournal(self.path, Index(database), self._fold)
            except sqlite3.Error as error:
                self._index_file.unlink(missing_ok=True)
                raise MachineError(
                    f"The index {self._index_file} failed ({error}); it will be rebuilt."
                ) from error

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._index_file)
        try:
            Index(database).get("head")
        except sqlite3.DatabaseError:
            database.close()
            self._index_file.unlink(missing_ok=True)
            database = sqlite3.connect(self._index_file)
        return database


def _stamp(path: Path) -> list[int]:
    """The journal's size and time, and the version of the index.

    They differ from those in the index if another program wrote the journal, or if a process died before it
    had updated the index.
    """
    return [path.stat().st_size, path.stat().st_mtime_ns, INDEX_VERSION] if path.exists() else []
