"""What a user has typed or chosen: records that are only ever added to, each safely on disk before it is confirmed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dragoman.errors import ModelError
from dragoman.store.bundle import FORMAT_VERSION, check_version

_WAITING_SECONDS = 30  # for another process's write


class Journal:
    """A later record with the same key takes an earlier one's place. Threads and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, key: str, value: str) -> None:
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, key TEXT, value TEXT)")
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            database.execute("INSERT INTO records (key, value) VALUES (?, ?)", (key, value))
            database.execute("COMMIT")

    def since(self, last: int = 0) -> list[tuple[int, str, str]]:
        """The number, key and value of each record after number `last`."""
        if not self.path.exists():
            return []
        with self._opened() as database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:  # its first write has not finished
                return []
            return database.execute("SELECT id, key, value FROM records WHERE id > ? ORDER BY id", (last,)).fetchall()

    def latest(self) -> dict[str, str]:
        return {key: value for _, key, value in self.since()}

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _WAITING_SECONDS, isolation_level=None)) as database:
                check_version(database.execute("PRAGMA user_version").fetchone()[0], self.path)
                yield database
        except sqlite3.Error as error:
            raise ModelError(f"Cannot use {self.path}: {error}.") from None
