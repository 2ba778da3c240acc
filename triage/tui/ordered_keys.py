"""Keys that arrive in a burst, as they do over SSH, taking effect in the order they were typed."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_POLL_SECONDS = 0.02


class OrderedKeysApp(App[None]):
    """Textual routes a key before the one ahead of it has moved the focus, so in `/resize` the
    `z` would undo an edit. Here each key waits until the last has had its effect.
    """

    def __init__(self) -> None:
        super().__init__()
        self._keys: asyncio.Queue[events.Event] = asyncio.Queue()

    def on_mount(self) -> None:
        self._key_task = asyncio.create_task(self._deliver_keys())

    async def on_unmount(self) -> None:
        self._key_task.cancel()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            for one in _apart(event):
                self._keys.put_nowait(one)
        else:
            await super().on_event(event)

    async def keys_handled(self) -> None:
        await self._keys.join()

    async def effects_done(self) -> None:
        """Wait for whatever the last key began that the next one should see."""

    async def _deliver_keys(self) -> None:
        while True:
            event = await self._keys.get()
            await self.effects_done()
            self.call_later(super().on_event, event)
            await _caught_up(self)
            # Once for the key to bubble up to its binding, and again for what that posts.
            for _ in range(2):
                await self._focus_caught_up()
                await self.effects_done()
            await self._focus_caught_up()
            self._keys.task_done()

    async def _focus_caught_up(self) -> None:
        if self.screen_stack:
            for node in (self.focused or self.screen).ancestors_with_self:
                await _caught_up(node)


def _apart(event: events.Event) -> list[events.Event]:
    """A letter within a tenth of a second of an escape comes as one key, with `alt`."""
    if isinstance(event, events.Key) and event.key.startswith("alt+") and event.character:
        return [events.Key("escape", None), events.Key(event.character, event.character)]
    return [event]


async def _caught_up(node: MessagePump) -> None:
    """Wait until `node` has handled what it has been sent, or has been removed."""
    done = asyncio.Event()
    node.call_later(done.set)
    while not done.is_set() and node.is_running:
        with suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), _POLL_SECONDS)
