"""What outlives a run: one locked chain per problem, with an index that can be rebuilt from it."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from nightloop.errors import DamagedError, MachineError
from nightloop.files import write_atomically
from nightloop.store.blobs import Blobs
from nightloop.store.chain import Chain, Head, Line, chained, is_spoilt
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
        for line in read_journal(self._chain):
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

    def locked(self) -> AbstractContextManager[None]:
        return hold(self.path.with_name(".journal.lock"), f"The journal {self.path}")

    def rewrite(self, entries: Iterable[Mapping[str, Any]]) -> None:
        """Replace the whole journal. The caller holds the lock."""
        write_atomically(self.path, chained(entries))
        self._index_file.unlink(missing_ok=True)

    def last_indexed(self, kind: str) -> dict[str, Any]:
        """What the index held, by key, when the journal could last be read. A repair learns from it."""
        try:
            with closing(sqlite3.connect(self._index_file)) as database:
                rows = database.execute("SELECT key, value FROM entries WHERE kind = ?", (kind,))
                return {key: orjson.loads(value) for key, value in rows}
        except (sqlite3.Error, orjson.JSONDecodeError):
            return {}

    def is_indexed_to(self, last_hash: str) -> bool:
        """Whether the index had taken in every line, up to the one with this hash."""
        return bool(last_hash) and self.last_indexed("head").get("", {}).get("hash") == last_hash

    @contextmanager
    def open(self) -> Iterator[OpenJournal]:
        with self.locked():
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


def read_journal(chain: Chain) -> Iterator[Line]:
    """Unlike a ledger's, a last line that was finished is never dropped, because it may have spent alpha."""
    try:
        yield from chain.read()
        if chain.path.exists():
            with chain.path.open("rb") as file:
                file.seek(chain.head.offset)
                last = file.readline()
            if is_spoilt(last):
                raise chain.damage(chain.head.lines + 1, "it cannot be read")
    except DamagedError as error:
        raise DamagedError(f"{error} {remedy(chain.path)}") from error


def remedy(journal: Path) -> str:
    return f"To recover, run: loop repair --problem {journal.parent.name}"


def _stamp(path: Path) -> list[int]:
    """The journal's size and time, and the version of the index.

    They differ from those in the index if another program wrote the journal, or if a process died before it
    had updated the index.
    """
    return [path.stat().st_size, path.stat().st_mtime_ns, INDEX_VERSION] if path.exists() else []
