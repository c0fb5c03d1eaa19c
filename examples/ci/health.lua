-- Argo CD's health check for any of tidegate's kinds.
local status = obj.status or {}
local rollout = status.rollout
-- tidegate writes no observedGeneration on a workload that it leaves to upstream.
if rollout ~= nil and rollout.reason == "LeftToUpstream" then
  return { status = "Degraded", message = rollout.message }
end
if rollout == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "tidegate has yet to see this spec" }
end

local failures = {
  ImagePullBackOff = true, CrashLoopBackOff = true, CannotStart = true, PodFailed = true, RestartBackOff = true,
}
local health = ({ Done = "Healthy", Held = "Suspended", Blocked = "Degraded" })[rollout.verdict]
if failures[rollout.reason] then
  health = "Degraded"
end
for _, condition in ipairs(status.conditions or {}) do
  if condition.reason == "ProgressDeadlineExceeded" or condition.type == "Stalled" then
    health = "Degraded"
  end
end
return { status = health or "Progressing", message = rollout.message }
