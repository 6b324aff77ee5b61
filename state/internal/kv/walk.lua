-- Follows parents from the node ARGV[1] in the hash KEYS[1], and returns up to
-- ARGV[2] records, stopping once they hold ARGV[3] bytes.
--
-- Redis serves nobody while it copies a value into Lua and out again. So a record
-- of more than ARGV[4] bytes ends the list with its size, and the caller fetches it.
local node, limit, budget, large = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local records = {}
while #records < limit and budget > 0 and node ~= '----------------' do
  local field = 'r:' .. node
  local size = redis.call('HSTRLEN', KEYS[1], field)
  if size < 18 then break end
  if size > large then
    records[#records + 1] = size
    break
  end
  local record = redis.call('HGET', KEYS[1], field)
  records[#records + 1] = record
  node, budget = record:sub(3, 18), budget - size
end
return records
