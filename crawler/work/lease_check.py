"""Whether a server is still ours to ask."""

import asyncio
from datetime import datetime

from crawler.work.writer import Writer
from webbase.db.liveness import Presence
from webbase.registry import servers


class Leave(Exception):
    """The lane must let go of its server with work left."""

    def __init__(self, until: datetime | None = None) -> None:
        self.until = until


class Lease:
    """A run's hold on a server. It ends with the run's presence, or when another run asks."""

    def __init__(self, server_id: int, presence: Presence, writer: Writer) -> None:
        self._server_id, self._presence, self._writer = server_id, presence, writer
        self._lapses = presence.lapses
        self.is_lost = False

    @property
    def is_certain(self) -> bool:
        presence = self._presence
        return presence.certain and presence.lapses == self._lapses and not self.is_lost

    async def confirm(self) -> None:
        """After a lapse of the presence, ask the database whether another run took over."""
        presence = self._presence
        while not self.is_certain:
            if self.is_lost:
                raise Leave
            lapses, was_certain = presence.lapses, presence.certain
            rows = await self._writer.read(servers.load, [self._server_id])
            self.is_lost |= rows[self._server_id].holder != presence.token
            if was_certain:
                self._lapses = lapses
            else:
                await asyncio.sleep(0.1)
