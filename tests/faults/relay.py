"""A TCP relay in front of each Redis, which can lose replies and hold replication back."""

import asyncio
import contextlib
import threading


class Relays:
    """Calling it with a Redis's port gives the port of a new relay."""

    def __init__(self):
        self.replies_to_drop = 0
        """The next so many commits reach Redis and run, and their connections then break."""
        self.lagging = False
        """While true, replicas are sent nothing."""
        self._loop, self._listeners = asyncio.new_event_loop(), []
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._await(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __call__(self, port):
        listener = self._await(asyncio.start_server(lambda *client: self._relay(client, port), "127.0.0.1", 0))
        self._listeners.append(listener)
        return listener.sockets[0].getsockname()[1]

    def _await(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _close(self):
        for listener in self._listeners:
            listener.close()
        if open_ := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(open_, timeout=5)

    async def _relay(self, client, port):
        is_replica = is_doomed = False

        def passes_up(chunk):
            nonlocal is_replica, is_doomed
            is_replica |= b"\r\nPSYNC\r\n" in chunk
            if self.replies_to_drop and not is_doomed and b"\r\nEVALSHA\r\n" in chunk and b":tail" in chunk:
                self.replies_to_drop, is_doomed = self.replies_to_drop - 1, True

        async def up():
            while chunk := await client[0].read(1 << 16):
                passes_up(chunk)
                server[1].write(chunk)

        async def down():
            held = bytearray()  # It is lost if the primary dies first.
            while True:
                try:
                    async with asyncio.timeout(0.02 if held else None):
                        if not (chunk := await server[0].read(1 << 16)) or is_doomed:
                            return
                        held += chunk
                except TimeoutError:
                    pass
                if not (is_replica and self.lagging):
                    client[1].write(bytes(held))
                    held.clear()

        with contextlib.closing(client[1]), contextlib.suppress(OSError):
            server = await asyncio.open_connection("127.0.0.1", port)
            with contextlib.closing(server[1]):
                both = [asyncio.create_task(up()), asyncio.create_task(down())]
                await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
                for task in both:
                    task.cancel()
                await asyncio.gather(*both, return_exceptions=True)
