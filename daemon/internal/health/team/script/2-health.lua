-- A target's health: policy.Health and policy.Window, for a whole team.

local targets, published, touched = {}, {}, {}

local function needsProbe(t) return t.openedAt > 0 or t.parkedAt > 0 end

local function windowOf(t) return now - t.shrunkAt < 10 * MINUTE and t.window or 0 end

-- gist is the part of a target whose change every member must hear of.
local function gist(t)
  return table.concat({ t.coolUntil, t.openedAt, t.recoverAt, t.probeAt, t.parkedUntil, t.probeUntil, t.window }, ' ')
end

local function target(name)
  if not targets[name] then
    local t = read(TARGETS, name, shapes.target)
    targets[name] = t and t.expires > now and t or blank(shapes.target)
    published[name] = gist(targets[name])
  end
  return targets[name]
end

local function change(name)
  touched[name] = true
  return target(name)
end

-- describe states moments from now, since members' clocks differ.
local function describe(t)
  local told = {
    revision = t.revision, class = t.class, status = t.status, failures = t.failures, failedProbes = t.failedProbes,
    window = windowOf(t), healing = t.healedAt,
  }
  for _, moment in ipairs({ 'coolUntil', 'openedAt', 'recoverAt', 'probeAt', 'parkedAt', 'parkedUntil', 'probeUntil', 'healedAt' }) do
    if t[moment] > 0 then told[moment] = t[moment] - now end
  end
  return told
end

local function saveTargets()
  for name in pairs(touched) do
    local t = targets[name]
    local matters = gist(t) ~= published[name]
    if matters then t.revision = math.max(t.revision + 1, now) end
    if t.expires == 0 then readAll(TARGETS, shapes.target) end
    t.expires = now + HOUR
    write(TARGETS, name, t)
    if matters then publish('news', { kind = 'health', target = name, health = describe(t) }) end
  end
end

local function barred(t, urgency)
  if urgency == 'forced' then return false end
  return now < math.max(t.coolUntil, t.probeAt, t.parkedUntil)
    or (needsProbe(t) and now < t.probeUntil)
    or (urgency == 'polite' and now < t.recoverAt)
end

local function cool(t, wait) t.coolUntil = math.max(t.coolUntil, now + math.min(wait, HOUR)) end

local function closeBreaker(t) t.openedAt, t.recoverAt, t.probeAt, t.failedProbes = 0, 0, 0, 0 end

local function unpark(t, began)
  if began >= t.parkedAt then t.parkedAt, t.parkedUntil = 0, 0 end
end

local function endProbe(t, lease)
  if t.probe == lease then t.probe, t.probeUntil = '', 0 end
end

local function output(t, began)
  local ailing = needsProbe(t)
  if began >= t.openedAt then closeBreaker(t) end
  unpark(t, began)
  if ailing and not needsProbe(t) then t.healedAt, t.probe, t.probeUntil = now, '', 0 end
end

local function succeed(t, began)
  output(t, began)
  if t.openedAt == 0 then t.failures, t.witness = 0, '' end
  t.window, t.earned = windowOf(t), t.earned + 1
  if t.window > 0 and t.earned >= t.window then t.window, t.earned = t.window + 1, 0 end
end

-- count is a failure toward the breaker. One that may lie with its own machine's
-- network opens it only with a second witness, and cannot keep it open alone.
local function count(t, failure, began)
  local open = t.openedAt > 0
  if open and began <= t.openedAt then return end
  local doubtful = failure.doubtful and (t.witness == '' or t.witness == me)
  t.failures = t.failures + 1
  if open or t.witness == '' then t.witness = me elseif t.witness ~= me then t.witness = 'several' end
  if open then
    t.failedProbes = t.failedProbes + 1
  elseif t.failures >= failure.threshold and not doubtful then
    t.openedAt = now
  else
    return
  end
  if not doubtful or t.recoverAt <= now then t.recoverAt = now + math.min(math.max(failure.recovery, failure.wait), HOUR) end
  t.probeAt = math.min(now + failure.delays[math.min(t.failedProbes + 1, #failure.delays)], t.recoverAt)
end

-- fail takes in a failed call. others is how many calls to the target are running.
local function fail(t, failure, began, others)
  if not failure.doubtful then unpark(t, began) end
  if failure.memory == 'none' then return end
  if t.parkedAt == 0 and (not failure.doubtful or t.coolUntil <= now) then t.class, t.status = failure.class, failure.status end
  if failure.memory == 'parked' then
    closeBreaker(t)
    t.failures, t.witness, t.parkedAt, t.parkedUntil = 0, '', now, now + failure.wait
  elseif failure.memory == 'cooldown' and failure.wait > 0 then
    cool(t, failure.wait)
  elseif failure.memory == 'cooldown' and others > 0 then
    t.window, t.earned, t.shrunkAt = windowOf(t) > 0 and math.min(others, t.window) or others, 0, now
  else
    count(t, failure, began)
  end
end

-- reset forgets one target, or with no name all, and returns how many had anything to forget.
local function reset(name)
  local ailing = 0
  publish('news', { kind = 'reset', target = name, member = me })
  local chosen = name and { [name] = true } or readAll(TARGETS, shapes.target)
  for each in pairs(chosen) do
    local t = change(each)
    if needsProbe(t) or now < t.coolUntil or t.failures + windowOf(t) > 0 then ailing = ailing + 1 end
    targets[each] = blank(shapes.target)
    targets[each].revision = t.revision
  end
  return ailing
end

