-- Tests Argo CD's health check. Run it from the top of the repository.
local check = assert(loadfile("examples/ci/health.lua"))

local function expect(health, status)
  obj = { metadata = { generation = 2 }, status = status }
  local found = check()
  assert(found.status == health and found.message, "expected " .. health .. ", not " .. found.status)
end

local function saying(verdict, reason, conditions)
  local rollout = { verdict = verdict, reason = reason, message = "why" }
  return { observedGeneration = 2, rollout = rollout, conditions = conditions }
end

expect("Progressing", nil)
expect("Progressing", { observedGeneration = 1, rollout = { verdict = "Done" } })
expect("Progressing", saying("Waiting", "NotReady"))
expect("Healthy", saying("Done", "Complete"))
expect("Suspended", saying("Held", "Paused"))
expect("Degraded", saying("Blocked", "NoRoom"))
local left = saying("Blocked", "LeftToUpstream")
expect("Degraded", left)
expect("Degraded", { rollout = left.rollout })
expect("Degraded", { observedGeneration = 1, rollout = left.rollout })
expect("Progressing", { observedGeneration = 1, rollout = saying("Blocked", "NoRoom").rollout })
expect("Degraded", saying("Waiting", "ImagePullBackOff"))
expect("Degraded", saying("Waiting", "NotReady", { { reason = "ProgressDeadlineExceeded" } }))
expect("Degraded", saying("Waiting", "Draining", { { type = "Stalled" } }))
