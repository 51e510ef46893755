# yaml-language-server: $schema=../../schemas/metadatapolicytest.json
apiVersion: arcmeta.dev/v1alpha1
kind: MetadataPolicyTest
metadata: {name: busy}
spec:
  policies: [policy.yaml]
  cases:
    - name: a busy runner gets its repository, and is spared
      given:
        job: {repository: acme/api}
      expect:
        labels: {acme.example/repository: acme-api}
        annotations: {karpenter.sh/do-not-disrupt: "true"}
    - name: an idle runner is left alone
      expect: {}
