-- Applies a kv.Change to the hash KEYS[1]. ARGV is four lists, each after its
-- length (guards, pairs, deletions, counters), then the TTL in milliseconds and
-- the drop, merge and overdraw flags. Returns the field of the first guard that fails, or "".
local key, at = KEYS[1], 1

-- unpack fails at about 8,000 values. The number is even, to keep pairs together.
local BATCH = 1000
-- A removal may leave a note of itself, of up to this many bytes more than it frees.
local REMOVAL_ALLOWANCE = 256

-- nextList returns where in ARGV the next list lies. Each entry has width values.
local function nextList(width)
  local first = at + 1
  at = first + tonumber(ARGV[at]) * width
  return {first = first, last = at - 1}
end

local guards = nextList(3)
local sets = nextList(2)
local deletions = nextList(1)
local counters = nextList(2)
local ttl, drop, merge, overdraw = ARGV[at], ARGV[at + 1] == '1', ARGV[at + 2] == '1', ARGV[at + 3] == '1'

local function holds(field, test, value)
  if test == '=' then return redis.call('HGET', key, field) == value end
  return (redis.call('HEXISTS', key, field) == 1) == (test == '+')
end

-- callWith runs a command on all of a list, and returns its error reply, if any.
local function callWith(command, list)
  for i = list.first, list.last, BATCH do
    local reply = redis.pcall(command, key, unpack(ARGV, i, math.min(i + BATCH - 1, list.last)))
    if type(reply) == 'table' then return reply end
  end
end

-- setPairs writes the pairs, and returns the error reply, if any.
local function setPairs()
  if not merge then return callWith('HSET', sets) end
  for i = sets.first, sets.last, 2 do
    if redis.call('HEXISTS', key, ARGV[i]) == 0 then
      local failure = callWith('HSET', {first = i, last = i + 1})
      if failure then return failure end
    end
  end
end

-- isRemoval reports whether the change deletes or shortens a value, and adds next to nothing.
local function isRemoval()
  local growth, frees = 0, false
  for i = sets.first, sets.last, 2 do
    local added = #ARGV[i + 1] - redis.call('HSTRLEN', key, ARGV[i])
    growth, frees = growth + added, frees or added < 0
  end
  for i = deletions.first, deletions.last do
    local freed = redis.call('HSTRLEN', key, ARGV[i])
    growth, frees = growth - freed, frees or freed > 0
  end
  return frees and growth <= REMOVAL_ALLOWANCE
end

for i = guards.first, guards.last, 3 do
  if not holds(ARGV[i], ARGV[i + 1], ARGV[i + 2]) then return ARGV[i] end
end

-- A full Redis refuses only a script's first write, so no change is left half made.
-- It never refuses HDEL, so a removal or an overdraft gets through by starting with one that does nothing.
if overdraw then redis.call('HDEL', key, '') end
local failure = setPairs()
if failure and failure.err:find('OOM', 1, true) and isRemoval() then
  redis.call('HDEL', key, '')
  failure = setPairs()
end
failure = failure or callWith('HDEL', deletions)
if failure then return failure end

for i = counters.first, counters.last, 2 do
  local total = redis.call('HINCRBY', key, ARGV[i], ARGV[i + 1])
  if total <= 0 and tonumber(ARGV[i + 1]) < 0 then drop = true end
end

if drop then
  redis.call('UNLINK', key)
elseif ttl ~= '0' and not (merge and redis.call('PTTL', key) > tonumber(ttl)) then
  redis.call('PEXPIRE', key, ttl)
end
return ''
