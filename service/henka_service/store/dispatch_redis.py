"""The dispatcher's tables in Redis: a hash of rows and a sorted set of keys each, all under one hash tag."""

import secrets
from contextlib import suppress
from typing import get_args

from henka_service.errors import StoreError
from henka_service.store.dispatch import LAST, Table, Writes
from henka_service.store.redis_client import Client, Script

_PREFIX = "henka:{dispatch}:"
_VERSION, _LOCK = _PREFIX + "version", _PREFIX + "lock"
_KEYS = {table: [f"{_PREFIX}{table}", f"{_PREFIX}{table}:keys"] for table in get_args(Table)}
_POSITIONS = {table: 2 + 2 * position for position, table in enumerate(_KEYS)}
_PAGE = 1000

# A full Redis refuses a script's first write or none, so this is all or nothing.
_COMMIT = Script("""
if ARGV[2] ~= '' then
  if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2])
end
for i = 3, #ARGV, 3 do
  local position, key, row = tonumber(ARGV[i]), ARGV[i + 1], ARGV[i + 2]
  if row == '' then
    redis.call('HDEL', KEYS[position], key)
    redis.call('ZREM', KEYS[position + 1], key)
  else
    redis.call('HSET', KEYS[position], key, row)
    redis.call('ZADD', KEYS[position + 1], 0, key)
  end
end
return 1
""")
_SCAN = Script("""
local keys = redis.call('ZREVRANGEBYLEX', KEYS[2], '(' .. ARGV[2], '[' .. ARGV[1], 'LIMIT', 0, ARGV[3])
if #keys == 0 then return {{}, {}} end
return {keys, redis.call('HMGET', KEYS[1], unpack(keys))}
""")
_TRIM = Script("""
local extra = math.min(redis.call('ZCARD', KEYS[2]) - tonumber(ARGV[1]), tonumber(ARGV[2]))
if extra <= 0 then return 0 end
redis.call('HDEL', KEYS[1], unpack(redis.call('ZRANGE', KEYS[2], 0, extra - 1)))
return redis.call('ZREMRANGEBYRANK', KEYS[2], 0, extra - 1)
""")
_LEAD = Script("""
local leader = redis.call('GET', KEYS[1])
if leader and leader ~= ARGV[1] then return 0 end
if not leader then redis.call('SET', KEYS[1], ARGV[1]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
""")


class RedisDispatchStore:
    def __init__(self, client: Client) -> None:
        self._client, self._token = client, secrets.token_hex(8)

    async def lead(self, milliseconds: int) -> bool:
        [leads] = await self._client.read([_LEAD([_LOCK], [self._token, milliseconds])])  # No replica needs it.
        return bool(leads)

    async def version(self) -> str:
        [version] = await self._client.read([("GET", _VERSION)])
        return (version or b"").decode()

    async def commit(self, writes: Writes, swap: tuple[str, str] | None = None) -> bool:
        rows = [part for (table, key), row in writes.items() for part in (_POSITIONS[table], key, row or b"")]
        keys = [_VERSION, *(key for pair in _KEYS.values() for key in pair)]
        [is_made] = await self._client.write([_COMMIT(keys, [*(swap or ("", "")), *rows])])
        return bool(is_made)

    async def scan(
        self, table: Table, start: str = "", stop: str = LAST, limit: int | None = None
    ) -> list[tuple[str, bytes]]:
        found: list[tuple[str, bytes]] = []
        while wanted := _PAGE if limit is None else min(_PAGE, limit - len(found)):
            page = _SCAN(_KEYS[table], [start, found[-1][0] if found else stop, wanted])
            [(keys, rows)] = await self._client.read([page])
            found += zip(map(bytes.decode, keys), rows, strict=True)
            if len(keys) < wanted:
                break
        return found

    async def count(self, table: Table) -> int:
        [count] = await self._client.read([("HLEN", _KEYS[table][0])])
        return int(count)

    async def trim(self, table: Table, keep: int) -> None:
        while await self._client.write([_TRIM(_KEYS[table], [keep, _PAGE])]) == [_PAGE]:
            pass

    async def close(self) -> None:
        with suppress(StoreError):
            await self.lead(0)
