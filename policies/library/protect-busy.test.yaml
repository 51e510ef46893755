apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicyTest
metadata:
  name: protect-busy
spec:
  policies: [protect-busy.yaml]
  cases:
    - name: an idle runner may be evicted
      expect: {}
    - name: a job protects it, whatever its template says
      before:
        object:
          metadata:
            annotations: &open
              karpenter.sh/do-not-disrupt: "false"
              cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
      given:
        job: {age: 119h}
      expect:
        annotations: &protected
          eviction.arcmeta.dev/protect: "true"
          karpenter.sh/do-not-disrupt: "true"
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    - name: a runner that hangs is let go
      before:
        job: {age: 119h}
      given:
        job: {age: 121h}
      expect:
        annotations: &withdrawn
          eviction.arcmeta.dev/protect: null
          karpenter.sh/do-not-disrupt: null
          cluster-autoscaler.kubernetes.io/safe-to-evict: null
    - name: a workflow pod is protected before ARC records its job, whatever its template says
      given:
        target: WorkflowPod
        object: {metadata: {annotations: *open}}
      expect:
        annotations: *protected
    - name: the workflow pod of a job that hangs is let go
      before:
        target: WorkflowPod
        job: {age: 119h}
      given:
        target: WorkflowPod
        job: {age: 121h}
      expect:
        annotations: *withdrawn
    - name: the listener may be evicted
      given: {target: ListenerPod}
      expect: {}
