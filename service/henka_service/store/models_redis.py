"""Models in Redis, under one hash tag so that a name and its content change together."""

from henka_service.store.models import HELD_FOR, Entry
from henka_service.store.redis_client import Client, Script
from henka_service.times import now

_KEYS = [f"henka:{{models}}:{part}" for part in ("digests", "abouts", "contents", "held")]
_CONTENTS, _HELD = _KEYS[2:]

# With no digest, it removes the name. A full Redis refuses a script's first write or none.
_POINT = Script("""
local now, expired, name, digest = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local old = redis.call('HGET', KEYS[1], name)
if digest then
  redis.call('HSET', KEYS[3], digest, ARGV[6])
  redis.call('HSET', KEYS[1], name, digest)
  redis.call('HSET', KEYS[2], name, ARGV[5])
else
  redis.call('HDEL', KEYS[1], name)
  redis.call('HDEL', KEYS[2], name)
end
if not old then return 0 end
redis.call('ZADD', KEYS[4], 'XX', now, old)
local named, loose = {}, redis.call('ZRANGEBYSCORE', KEYS[4], '-inf', expired)
for _, each in ipairs(redis.call('HVALS', KEYS[1])) do named[each] = true end
if not redis.call('ZSCORE', KEYS[4], old) then table.insert(loose, old) end
for _, each in ipairs(loose) do
  if not named[each] then
    redis.call('HDEL', KEYS[3], each)
    redis.call('ZREM', KEYS[4], each)
  end
end
return 1
""")
_HOLD = Script("redis.call('HSET', KEYS[3], ARGV[1], ARGV[2]) return redis.call('ZADD', KEYS[4], ARGV[3], ARGV[1])")
_ENTRY = Script("return {redis.call('HGET', KEYS[1], ARGV[1]), redis.call('HGET', KEYS[2], ARGV[1])}")
_ENTRIES = Script("""
local rows = {}
for i, name in ipairs(redis.call('HKEYS', KEYS[1])) do
  rows[i] = {name, redis.call('HGET', KEYS[1], name), redis.call('HGET', KEYS[2], name)}
end
return rows
""")


class RedisModelStore:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def put(self, name: str, entry: Entry, content: bytes) -> None:
        await self._client.write([_POINT(_KEYS, [now(), now() - HELD_FOR, name, *entry, content])])

    async def remove(self, name: str) -> bool:
        return await self._client.write([_POINT(_KEYS, [now(), now() - HELD_FOR, name])]) == [1]

    async def entry(self, name: str) -> Entry | None:
        [(digest, about)] = await self._client.read([_ENTRY(_KEYS, [name])])
        return Entry(digest.decode(), about) if digest else None

    async def entries(self) -> dict[str, Entry]:
        [rows] = await self._client.read([_ENTRIES(_KEYS)])
        return {name.decode(): Entry(digest.decode(), about) for name, digest, about in rows}

    async def content(self, digest: str) -> bytes | None:
        contents: list[bytes | None] = await self._client.read([("HGET", _CONTENTS, digest)])
        return contents[0]

    async def hold(self, digest: str, content: bytes) -> None:
        await self._client.write([_HOLD(_KEYS, [digest, content, now()])])

    async def held(self) -> list[str]:
        [digests] = await self._client.read([("ZRANGE", _HELD, 0, -1)])
        return [digest.decode() for digest in digests]

    async def close(self) -> None:
        """The client is the stream store's."""
