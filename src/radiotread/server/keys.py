"""The valid tokens. They are all in memory, so that a wrong one costs the database nothing."""

import threading

from sqlalchemy import Engine

from radiotread.store import tokens
from radiotread.store.tokens import ADMIN, Grant


class Keys:
    def __init__(self, engine: Engine, admin_token: str | None) -> None:
        self._engine, self._admin_token, self._lock = engine, admin_token, threading.Lock()
        self._changes: int | None = None
        self._by_hash: dict[str, Grant] = {}
        self._ids = frozenset[str]()

    def grant_of(self, token: str) -> Grant | None:
        return self._by_hash.get(tokens.hashed(token))

    def is_valid(self, token_id: str) -> bool:
        return token_id in self._ids

    def refresh(self) -> None:
        with self._lock:
            if (changes := tokens.changes(self._engine)) == self._changes:
                return
            by_hash = tokens.by_hash(self._engine)
            if self._admin_token:
                by_hash = {key: grant for key, grant in by_hash.items() if grant != ADMIN}
                by_hash[tokens.hashed(self._admin_token)] = ADMIN
            self._ids = frozenset([ADMIN.id, *(grant.id for grant in by_hash.values())])
            self._by_hash, self._changes = by_hash, changes
