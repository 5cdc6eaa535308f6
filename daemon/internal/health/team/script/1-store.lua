-- The files of this folder, joined in order, are the one script that Belay runs.
-- wire.go declares its request and its reply. Times are milliseconds on Redis's clock.

local request = cjson.decode(ARGV[1])
local me = request.member
local STATE, LEASES, QUEUE, MEMBERS, TARGETS = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]

local MINUTE, HOUR, DAY, MANY = 60000, 3600000, 86400000, 1e13
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local today = math.floor(now / DAY)

-- A shape gives each field's largest value, or NAME. A record that does not fit is
-- taken as absent, so nothing stored can hold a call back for more than an hour.
local NAME, PAST, SOON, LATER = 'name', now + MINUTE, now + 2 * MINUTE, now + HOUR + MINUTE

local function blank(shape)
  local record = {}
  for field, most in pairs(shape) do
    record[field] = most == NAME and '' or 0
  end
  return record
end

local function isName(value)
  return type(value) == 'string' and #value <= 80 and string.find(value, '^[%w:_]*$') ~= nil
end

local function parse(text, shape)
  if not text or #text > 2048 then return nil end
  local ok, stored = pcall(cjson.decode, text)
  if not ok or type(stored) ~= 'table' then return nil end
  local record = {}
  for field, most in pairs(shape) do
    local value = stored[field]
    if most == NAME then
      if not isName(value) then return nil end
    elseif type(value) ~= 'number' or not (value >= 0 and value <= most) then
      return nil
    end
    record[field] = value
  end
  return record
end

-- hash runs a command on a hash, in place of whatever else has its name.
local function hash(command, key, ...)
  local result = redis.pcall(command, key, ...)
  if type(result) ~= 'table' or not result.err then return result end
  if string.find(result.err, 'WRONGTYPE') then redis.call('DEL', key) end
  return redis.call(command, key, ...)
end

local function read(key, field, shape)
  return parse(hash('HGET', key, field), shape)
end

-- readAll also removes the records that have expired or do not fit.
local function readAll(key, shape)
  local records, stored = {}, hash('HGETALL', key)
  for i = 1, #stored, 2 do
    local record = isName(stored[i]) and parse(stored[i + 1], shape)
    if record and record.expires > now then
      records[stored[i]] = record
    else
      redis.call('HDEL', key, stored[i])
    end
  end
  return records
end

local lives = { [STATE] = DAY + HOUR, [MEMBERS] = HOUR, [TARGETS] = HOUR }

local function write(key, field, record)
  hash('HSET', key, field, cjson.encode(record))
  redis.call('PEXPIRE', key, lives[key] or MINUTE)
end

local function publish(channel, notice)
  notice.account = request.account
  redis.call('PUBLISH', request.channel .. channel, cjson.encode(notice))
end

local shapes = {
  day = { day = today, spent = 1e7, calls = MANY },
  rates = { at = PAST, requests = HOUR, tokens = HOUR, settledAt = SOON },
  member = { expires = LATER, usedAt = PAST, applied = MANY },
  lease = { expires = SOON, target = NAME, cost = 1e5 },
  tally = { expires = now + 1000, running = 1e6, cost = 1e11 },
  place = { expires = SOON, member = NAME, target = NAME, ticket = PAST, tokens = 1e9, slots = 1e9, busy = 1, aside = 1 },
  target = {
    expires = LATER, revision = LATER, class = NAME, status = 599, coolUntil = LATER,
    failures = MANY, witness = NAME, openedAt = PAST, recoverAt = LATER, probeAt = LATER, failedProbes = MANY,
    parkedAt = PAST, parkedUntil = LATER, probe = NAME, probeUntil = SOON, healedAt = PAST,
    window = 1e9, earned = MANY, shrunkAt = PAST,
    requestsTaken = MANY, requestsAllowed = MANY, requestsHeard = MANY, requestsLimit = MANY, requestsReset = SOON,
    tokensTaken = MANY, tokensAllowed = MANY, tokensHeard = MANY, tokensLimit = MANY, tokensReset = SOON,
  },
}

