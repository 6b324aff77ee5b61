-- Applies a kv.Change to the hash KEYS[1]. ARGV is four lists, each after its
-- length (guards, pairs, deletions, counters), then the TTL in milliseconds and
-- the drop flag. Returns the field of the first guard that fails, or "".
local key, at = KEYS[1], 1

local function list(width)
  local first = at + 1
  at = first + tonumber(ARGV[at]) * width
  return first, at - 1
end

local first, last = list(2)
for i = first, last, 2 do
  local field, test = ARGV[i], ARGV[i + 1]
  local holds
  if test == '+' or test == '-' then
    holds = (redis.call('HEXISTS', key, field) == 1) == (test == '+')
  else
    holds = redis.call('HGET', key, field) == test:sub(2)
  end
  if not holds then return field end
end

-- A full Redis refuses only a script's first write, so no change is left half made.
first, last = list(2)
if first <= last then redis.call('HSET', key, unpack(ARGV, first, last)) end
first, last = list(1)
if first <= last then redis.call('HDEL', key, unpack(ARGV, first, last)) end

first, last = list(2)
local drop = ARGV[at + 1] == '1'
for i = first, last, 2 do
  if redis.call('HINCRBY', key, ARGV[i], ARGV[i + 1]) <= 0 and tonumber(ARGV[i + 1]) < 0 then drop = true end
end

if drop then
  redis.call('UNLINK', key)
elseif ARGV[at] ~= '0' then
  redis.call('PEXPIRE', key, ARGV[at])
end
return ''
