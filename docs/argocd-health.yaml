# These entries of the ConfigMap argocd-cm give both kinds of policy a health in Argo CD. docs/recipes.md explains them.
data:
  resource.customizations.health.arcmeta.dev_MetadataPolicy: &arcmeta-health |
    local current = {}
    if obj.status ~= nil and obj.status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(obj.status.conditions or {}) do
        current[condition.type] = condition
      end
    end
    local function health(status, condition)
      return {status = status, message = condition.reason .. ": " .. (condition.message or "")}
    end

    if current.Ready == nil or current.Applied == nil then
      return {status = "Progressing", message = "arcmeta has not reported on this version of the policy yet."}
    elseif current.Ready.status ~= "True" then
      return health("Degraded", current.Ready)
    elseif current.Applied.status == "True" then
      return health("Healthy", current.Applied)
    elseif current.Applied.reason == "Pending" then
      return health("Progressing", current.Applied)
    end
    return health("Degraded", current.Applied)
  resource.customizations.health.arcmeta.dev_ClusterMetadataPolicy: *arcmeta-health
