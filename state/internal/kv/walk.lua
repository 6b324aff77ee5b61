-- Follows parents from the node ARGV[1] in the hash KEYS[1], and returns up to
-- ARGV[2] records, stopping once they hold ARGV[3] bytes.
local node, limit, budget = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local records = {}
while #records < limit and budget > 0 and node ~= '----------------' do
  local record = redis.call('HGET', KEYS[1], 'r:' .. node)
  if not record or #record < 17 then break end
  records[#records + 1] = record
  node, budget = record:sub(2, 17), budget - #record
end
return records
