apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.lanyard.internal_PodRole: |
    local status = obj.status or {}
    local health = { status = "Progressing", message = "Waiting for Lanyard's answer" }
    if status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    for _, condition in ipairs(status.conditions or {}) do
      health.message = condition.message
      if condition.status == "True" and condition.type == "Stalled" then
        health.status = "Degraded"
      elseif condition.status == "True" and condition.type == "Ready" then
        health.status = "Healthy"
      end
    end
    return health
