"""The `observer` container of the compose engine: it passes TCP on to the launcher's socket file.

So the launcher needs no published port and no address on the internal network. CURVE runs from
end to end, and the relay holds no key. It exits once the launcher is gone.
"""

import asyncio
import sys
from contextlib import closing, suppress


async def relay(port: int, path: str) -> None:
    """Join each connection to `port` with a new one to the socket file at `path`."""
    gone = asyncio.Event()

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            far_reader, far_writer = await asyncio.open_unix_connection(path)
        except OSError:
            gone.set()
            return
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    await asyncio.start_server(join, port=port, backlog=1024)
    await gone.wait()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()


if __name__ == "__main__":
    asyncio.run(relay(int(sys.argv[1]), sys.argv[2]))
