-- Slots, rates and the queue. Each member has one place in the queue for each target,
-- however many of its requests wait, and goes to the back once it is served.

local queue = readAll(QUEUE, shapes.place)

-- A rate is kept as the time that it needs to refill, so that members may differ on its size.
local rates = read(STATE, 'rates', shapes.rates) or blank(shapes.rates)
local elapsed = math.max(0, now - rates.at)
rates.at, rates.requests, rates.tokens = now, math.max(0, rates.requests - elapsed), math.max(0, rates.tokens - elapsed)

local function rateWait(kind, rate, ahead, amount)
  if not rate then return 0 end
  return rates[kind] + (ahead + math.min(amount, rate.burst) - rate.burst) * MINUTE / rate.perMinute
end

local function takeRate(kind, rate, amount)
  if rate then rates[kind] = math.min(HOUR, math.max(0, rates[kind] + amount * MINUTE / rate.perMinute)) end
end

-- These three are policy.Announced.
local function announcedWait(t, kind, ahead, amount)
  if t[kind .. 'Limit'] > 0 and amount > t[kind .. 'Limit'] then amount = 1 end
  if t[kind .. 'Taken'] + ahead + amount <= t[kind .. 'Allowed'] then return 0 end
  return t[kind .. 'Reset'] - now
end

local function takeAnnounced(t, kind, amount)
  t[kind .. 'Taken'] = t[kind .. 'Taken'] + amount
  return t[kind .. 'Taken']
end

local function hear(t, kind, heard)
  if heard and heard.mark >= t[kind .. 'Heard'] and heard.mark <= t[kind .. 'Taken'] then
    t[kind .. 'Heard'], t[kind .. 'Limit'], t[kind .. 'Allowed'] = heard.mark, heard.limit, heard.mark + heard.remaining
    t[kind .. 'Reset'] = now + math.min(heard.reset, MINUTE)
  end
end

-- Leases are counted afresh only twice a second, which also drops those that have expired.
-- In between, tallies beside them are kept up, so a round's cost does not grow with their number.
local function tallyOf(key)
  local tally = read(key, 'tally', shapes.tally)
  if tally and tally.expires > now then return tally end
  local tallies = { tally = blank(shapes.tally) }
  for _, lease in pairs(readAll(key, shapes.lease)) do
    for _, name in ipairs({ 'tally', 'tally:' .. lease.target }) do
      local each = tallies[name] or blank(shapes.tally)
      tallies[name], each.running, each.cost = each, each.running + 1, each.cost + lease.cost
    end
  end
  tallies.tally.expires = now + 500
  for name, each in pairs(tallies) do write(key, name, each) end
  return tallies.tally
end

local total = tallyOf(LEASES)

local function tallyAt(name) return read(LEASES, 'tally:' .. name, shapes.tally) or blank(shapes.tally) end

local function running(name) return tallyAt(name).running end

local function add(lease, sign)
  for name, tally in pairs({ tally = total, ['tally:' .. lease.target] = tallyAt(lease.target) }) do
    tally.running, tally.cost = math.max(0, tally.running + sign), math.max(0, tally.cost + sign * lease.cost)
    write(LEASES, name, tally)
  end
end

local function hold(call)
  local lease = { expires = now + request.leaseLife, target = call.target, cost = math.min(call.cost, shapes.lease.cost) }
  if hash('HGET', LEASES, call.id) == false then add(lease, 1) end
  write(LEASES, call.id, lease)
  if target(call.target).probe == call.id then change(call.target).probeUntil = lease.expires end
end

local function release(id)
  local lease = read(LEASES, id, shapes.lease)
  if not lease then return false end
  redis.call('HDEL', LEASES, id)
  add(lease, -1)
  return true
end

local function leave(id)
  if not queue[id] then return false end
  queue[id] = nil
  redis.call('HDEL', QUEUE, id)
  return true
end

local function earlier(a, b)
  if a.ticket ~= b.ticket then return a.ticket < b.ticket end
  return a.member .. a.target < b.member .. b.target
end

-- ahead adds up the places before one. A place that stands aside, held by its
-- own target's limits, holds up only the calls to that target.
local function ahead(place)
  local sum = { calls = 0, tokens = 0, sameTarget = 0 }
  for _, other in pairs(queue) do
    if earlier(other, place) then
      if other.target == place.target then sum.sameTarget = sum.sameTarget + 1 end
      if other.aside == 0 then sum.calls, sum.tokens = sum.calls + 1, sum.tokens + other.tokens end
    end
  end
  return sum
end

-- turn returns how long the rates hold a call back, and marks its place if it lacks a slot.
local function turn(ask, place, t)
  local before, window = ahead(place), windowOf(t)
  local full = ask.slots > 0 and total.running + before.calls >= ask.slots
  local narrow = window > 0 and running(ask.target) + before.sameTarget >= window
  local announced = math.max(announcedWait(t, 'requests', before.sameTarget, 1), announcedWait(t, 'tokens', 0, ask.uncached))
  place.busy, place.aside = (full or narrow) and 1 or 0, (narrow or announced > 0) and 1 or 0
  return math.ceil(math.max(0, announced,
    rateWait('requests', ask.requestRate, before.calls, 1), rateWait('tokens', ask.tokenRate, before.tokens, ask.tokens),
    ask.slots > 0 and rates.settledAt - now or 0))
end

-- wake tells the members that now have a slot, and the first in the queue, whose tokens may have come back.
local function wake()
  local places = {}
  for _, place in pairs(queue) do places[#places + 1] = place end
  table.sort(places, earlier)
  local all, byTarget = total.running, {}
  for i, place in ipairs(places) do
    local window, here = windowOf(target(place.target)), byTarget[place.target] or running(place.target)
    local free = (place.slots == 0 or all < place.slots) and (window == 0 or here < window)
    if free and (place.busy == 1 or i == 1) then publish(place.member, { kind = 'turn', target = place.target }) end
    byTarget[place.target] = here + 1
    if place.aside == 0 then all = all + 1 end
  end
end

