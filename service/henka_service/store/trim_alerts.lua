-- Remove one shard's oldest resolved alerts, at most ARGV[2], to leave ARGV[1]. Returns how many.
-- It only deletes, so a full Redis runs it.
local alerts, windows, fired, firing = unpack(KEYS)
local extra = math.min(redis.call("ZCARD", fired) - redis.call("ZCARD", firing) - ARGV[1], tonumber(ARGV[2]))
local removed, passed = 0, 0

while removed < extra do
  local ranks = redis.call("ZRANGE", fired, passed, passed + extra - removed - 1)
  if #ranks == 0 then
    break
  end
  for _, rank in ipairs(ranks) do
    if redis.call("ZSCORE", firing, rank) then
      passed = passed + 1
    else
      redis.call("ZREM", fired, rank)
      redis.call("HDEL", alerts, rank)
      redis.call("HDEL", windows, rank .. ":first", rank .. ":last")
      removed = removed + 1
    end
  end
end
return removed
