-- Every write to a space. Redis runs a script as one step, which makes each of them atomic.
--
-- A record is a string that Redis expires. Four keys beside the records keep the space's accounts:
local expiries = KEYS[1]  -- a sorted set of names, by when they expire
local deadlines = KEYS[2] -- a sorted set of names, by when they are due
local sizes = KEYS[3]     -- a hash from each name to its size
local bytes = KEYS[4]     -- the sum of the sizes
local prefix = KEYS[5]    -- what comes before a name in its record's key

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Each write forgets up to this many expired records, so they go faster than they come.
local SWEEP = 32
-- Redis serves no one else during a script. After this many sweeps the client is told to run it again.
local MAX_SWEEPS = 32

local has_written = false

local function remove(name)
    has_written = true
    redis.call('DEL', prefix .. name)
    redis.call('ZREM', expiries, name)
    redis.call('ZREM', deadlines, name)
    local size = redis.call('HGET', sizes, name)
    if size then
        redis.call('HDEL', sizes, name)
        redis.call('DECRBY', bytes, size)
    end
end

-- Returns whether it left no expired record.
local function sweep()
    local expired = redis.call('ZRANGEBYSCORE', expiries, '-inf', now - 1, 'LIMIT', 0, SWEEP)
    for _, name in ipairs(expired) do
        remove(name)
    end
    return #expired < SWEEP
end

-- Counts a record at its new size, or returns why not. The rule is that of `Quota::admit`.
local function admit(name, size, max_records, max_bytes)
    for _ = 1, MAX_SWEEPS do
        local is_swept = sweep()
        local old_size = redis.call('HGET', sizes, name)
        local growth = size - (old_size or 0)
        local refusal
        if not old_size and redis.call('HLEN', sizes) >= tonumber(max_records) then
            refusal = 'records'
        elseif growth > 0 and (redis.call('GET', bytes) or 0) + growth > tonumber(max_bytes) then
            refusal = 'bytes'
        else
            redis.call('HSET', sizes, name, size)
            redis.call('INCRBY', bytes, growth)
            return nil
        end
        if is_swept then
            return refusal
        end
    end
    return 'again'
end

local function put(name, value, expires_at, due_at)
    has_written = true
    redis.call('SET', prefix .. name, value, 'PXAT', expires_at)
    redis.call('ZADD', expiries, expires_at, name)
    if due_at then
        redis.call('ZADD', deadlines, due_at, name)
    else
        redis.call('ZREM', deadlines, name)
    end
end

-- A record's value and expiry. The value is false if there is no record.
local function read(name)
    local expires_at = tonumber(redis.call('ZSCORE', expiries, name)) or 0
    return expires_at >= now and redis.call('GET', prefix .. name), expires_at
end

-- Each operation returns a status, and a list if it has a result.
local operations = {}

function operations.swap(name, max_records, max_bytes, exists, expected, write, value, ttl, delay)
    local old, expires_at = read(name)
    if old ~= (exists == '1' and expected) then
        return 'done', { 0 }
    end
    if write == 'delete' then
        remove(name)
    elseif write == 'put' or old then
        local refusal = admit(name, #name + #value, max_records, max_bytes)
        if refusal then
            return refusal
        elseif write == 'put' then
            put(name, value, now + ttl, delay and now + delay)
        else
            put(name, value, expires_at, redis.call('ZSCORE', deadlines, name))
        end
    end
    return 'done', { 1 }
end

function operations.add(name, max_records, max_bytes, amount, ttl)
    local old, expires_at = read(name)
    if old then
        return 'done', { redis.call('INCRBY', prefix .. name, amount), expires_at - now }
    end
    local refusal = admit(name, #name + 8, max_records, max_bytes)
    if refusal then
        return refusal
    end
    put(name, amount, now + ttl)
    return 'done', { tonumber(amount), tonumber(ttl) }
end

function operations.claim(limit, lease)
    for _ = 1, MAX_SWEEPS do
        if sweep() then
            local due = redis.call('ZRANGEBYSCORE', deadlines, '-inf', now, 'LIMIT', 0, limit)
            for _, name in ipairs(due) do
                redis.call('ZADD', deadlines, now + lease, name)
            end
            return 'done', due
        end
    end
    return 'again'
end

local status, result = operations[ARGV[1]](unpack(ARGV, 2))

-- The accounts expire together, with the last record.
if has_written then
    local last = redis.call('ZRANGE', expiries, -1, -1, 'WITHSCORES')[2]
    for _, key in ipairs({ expiries, deadlines, sizes, bytes }) do
        redis.call('PEXPIREAT', key, last and last + 1 or 0)
    end
end
return { status, result or {} }
