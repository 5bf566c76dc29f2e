-- Argo CD's health check for an AutoscalingRunnerSet. It uses none of Lua's libraries, which Argo CD turns off.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, stalled, degraded = conditions.Ready, conditions.Stalled, conditions.Degraded

local function holds(condition)
  return condition ~= nil and condition.status == "True"
end

local function health(word, condition)
  return { status = word, message = condition.message or "" }
end

if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the controller." }
elseif obj.metadata.deletionTimestamp ~= nil then
  return health("Progressing", ready)
elseif holds(stalled) then
  return health("Degraded", stalled)
elseif not holds(ready) then
  return health("Progressing", ready)
elseif holds(degraded) then
  -- A warning ahead of time must not fail syncs.
  return health(degraded.reason == "CredentialsExpiring" and "Healthy" or "Degraded", degraded)
end
return health(ready.reason == "Paused" and "Suspended" or "Healthy", ready)
