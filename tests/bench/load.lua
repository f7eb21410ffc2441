-- wrk's requests. Arguments: the workload, the token, a key prefix, a number of keys, a TTL.
local workload, prefix, keys, ttl, head
local sent, owed, prepared, threads = 0, {}, {}, {}
local CALLS = 100
failed = 0
local args = '"args":{"order":"%d","amount":1250,"currency":"EUR","customer":"cus_8f3a2b7c9d","note":"monthly refill"}'
local result = '"result":{"id":"ch_3PqR7sLkdIwHu7ix0a1b2c3d","status":"succeeded","amount":1250,"currency":"EUR",'
  .. '"card":{"brand":"visa","last4":"4242","expires":"2029-08"},"created":1772352000,'
  .. '"receipt":"https://pay.example/receipts/8f3a2b7c9d1e4f5a","captured":true}'

local function post(path, body, actor, key)
  return "POST " .. path .. head .. (actor and "Semel-Actor: " .. actor .. "\r\n" or "")
    .. (key and "Idempotency-Key: " .. key .. "\r\n" or "")
    .. "Content-Length: " .. #body .. "\r\n\r\n" .. body
end

local function call(name, number, rest, stem)
  return '{"op":"' .. name .. '","method":"charge","actorId":"shop","key":"' .. (stem or prefix) .. number
    .. '",' .. args:format(number) .. rest .. "}"
end

local function op(name, number, rest)
  return post("/idempotency", call(name, number, rest))
end

local function batch_body(make)
  local calls = {}
  for i = 1, CALLS do calls[i] = make(i) end
  return '{"calls":[' .. table.concat(calls, ",") .. "]}"
end

-- Batches are made ahead, so that wrk leaves the cores to the service. One of first writes is cut
-- wherever a key begins, and is joined with a new stem for each request.
local function prepare_batches(name)
  if name == "writes" then
    local body = batch_body(function(i) return call("put", i, ttl .. "," .. result, "|") end)
    for piece in body:gmatch("[^|]+") do prepared[#prepared + 1] = piece end
    return
  end
  for i = 1, math.ceil(keys / CALLS) do
    prepared[i] = post("/idempotency/batch", batch_body(function() return call("get", math.random(keys), "") end))
  end
end

-- A call that failed, or found nothing, has no data.
local function count_failures(status, _, body)
  local at = status == 200 and body:find('data":null', 1, true)
  while at do
    failed = failed + 1
    at = body:find('data":null', at + 1, true)
  end
end

local function dose(number, medication)
  return "{" .. (medication or '"medication":{"externalId":"m"}')
    .. ',"externalId":"' .. prefix .. number .. '","amount":1,"unit":"tablet",'
    .. '"takenAt":"' .. os.date("!%Y-%m-%dT%H:%M:%SZ", 1700000000 - number * 7919 % 100000007 * 17) .. '"}'
end

local function token_of(number)
  return ',"claimToken":"claim-token-0000-' .. number .. '"'
end

local workloads = {
  write = function() return op("put", sent, ttl .. "," .. result) end,
  replay = function() return op("get", math.random(keys), "") end,
  writes = function() return post("/idempotency/batch", table.concat(prepared, prefix .. sent .. "-")) end,
  replays = function() return prepared[sent % #prepared + 1] end,
  unfinished = function() return "GET /claims?limit=100" .. head .. "\r\n" end,
  pair = function()
    local number = table.remove(owed)
    return number and op("put", number, token_of(number) .. "," .. result) or op("claim", sent, token_of(sent))
  end,
  dose = function() return post("/ingest/bridge", dose(sent), "patient-" .. math.random(keys)) end,
  keyed = function() return post("/ingest/bridge", dose(sent), "patient-" .. math.random(keys), prefix .. sent) end,
  named = function()
    return post("/ingest/bridge", dose(sent, '"medicationName":"Medication ' .. math.random(keys) .. '"'), "patient-1")
  end,
  read = function() return "GET /medications" .. head .. "Semel-Actor: patient-" .. math.random(keys) .. "\r\n\r\n" end,
  -- The prefix is the state, and the number of keys is the size of the page.
  changes = function()
    return post("/jmap", '{"using":["urn:ietf:params:jmap:core","https://semel.example/jmap/records"],'
      .. '"methodCalls":[["Intake/changes",{"accountId":"acGF0aWVudC0x","sinceState":"' .. prefix
      .. '","maxChanges":' .. keys .. '},"0"]]}', "patient-1")
  end,
  batch = function()
    local entries = {}
    for i = 1, 500 do entries[i] = dose(sent * 500 + i) end
    local body = '{"entries":[' .. table.concat(entries, ",") .. "]}"
    return post("/ingest/intakes", body, "patient-" .. math.random(keys))
  end,
  -- The prefix is the path.
  get = function() return "GET " .. prefix .. head .. "Semel-Actor: patient-1\r\n\r\n" end,
  page = function() return "GET /intakes" .. head .. "Semel-Actor: patient-1\r\n\r\n" end,
}

function setup(thread)
  threads[#threads + 1] = thread
end

function init(given)
  workload, prefix, keys = workloads[given[1]], given[3], tonumber(given[4])
  ttl = given[5] and ',"ttlMs":' .. given[5] or ""
  head = " HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nAuthorization: Bearer " .. given[2] .. "\r\n"
  math.randomseed(os.time())
  -- wrk asks for one request that it never sends, so the first key that counts is 1.
  sent = -1
  if given[1] == "full" then
    CALLS, workload = 1000, workloads.writes
    prepare_batches("writes")
  elseif given[1] == "pair" then
    function response(_, _, body)
      owed[#owed + 1] = tonumber(body:match("claim%-token%-0000%-(%d+)"))
    end
  elseif given[1] == "writes" or given[1] == "replays" then
    prepare_batches(given[1])
    response = count_failures
  end
end

function request()
  sent = sent + 1
  return workload()
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests":%d,"refused":%d,"failed":%d,"broken":%d,"seconds":%f,"p50":%f,"p99":%f}',
    summary.requests, errors.status, threads[1]:get("failed"),
    errors.connect + errors.read + errors.write + errors.timeout, summary.duration / 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
