---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: clustermetadatapolicies.arcmeta.dev
spec:
  group: arcmeta.dev
  names:
    categories:
    - arcmeta
    kind: ClusterMetadataPolicy
    listKind: ClusterMetadataPolicyList
    plural: clustermetadatapolicies
    shortNames:
    - cmdp
    singular: clustermetadatapolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].status
      name: Applied
      type: string
    - jsonPath: .status.matchedChildren
      name: Matched
      type: integer
    - jsonPath: .status.upToDateChildren
      name: Up-to-date
      type: integer
    - jsonPath: .status.heldChildren
      name: Held
      type: integer
    - jsonPath: .status.wouldChangeChildren
      name: Would-change
      type: integer
    - jsonPath: .spec.priority
      name: Priority
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterMetadataPolicy puts labels and annotations on the children of runner sets in any namespace. A runner set is
          an AutoscalingRunnerSet of ARC, GitHub's actions-runner-controller. Its children are the objects that are created
          for it, such as runner pods. If a ClusterMetadataPolicy and a MetadataPolicy want the same key, the
          ClusterMetadataPolicy wins, whatever their priorities, unless only it is overridable.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says which children get which labels and annotations.
            properties:
              checks:
                description: |-
                  Checks are conditions that a child's metadata should meet once arcmeta has made its changes. A check that fails
                  is reported as a Violation. It never blocks the child from being created or changed.
                items:
                  description: Check is a condition that the children which it targets
                    should meet.
                  properties:
                    expression:
                      description: |-
                        Expression is a CEL condition. In it, object already has the changes that arcmeta makes. If the condition
                        is false, the child gets a Violation.
                      maxLength: 16384
                      minLength: 1
                      type: string
                    message:
                      description: Message is the text that is reported with a Violation.
                        The default quotes the expression.
                      type: string
                    messageExpression:
                      description: |-
                        MessageExpression is a CEL expression that computes that text, as in job.repository + ' has no owner'. If it fails, or
                        gives a blank string, message is used.
                      maxLength: 16384
                      minLength: 1
                      type: string
                    name:
                      description: Name must be unique among the policy's checks.
                        It appears in findings.
                      maxLength: 253
                      minLength: 1
                      type: string
                    targets:
                      description: Targets lists the sorts of child that are checked,
                        with the same names as in a rule.
                      items:
                        description: Target names one sort of child of a runner set,
                          such as RunnerPod, or a group of them, such as Pods.
                        enum:
                        - All
                        - AutoscalingListener
                        - EphemeralRunner
                        - EphemeralRunnerSet
                        - ListenerConfigSecret
                        - ListenerPod
                        - ListenerProxySecret
                        - ListenerRole
                        - ListenerRoleBinding
                        - ListenerServiceAccount
                        - Pods
                        - RunnerConfigSecret
                        - RunnerPod
                        - RunnerProxySecret
                        - WorkVolumeClaim
                        - WorkflowJob
                        - WorkflowPod
                        - WorkflowSecret
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - expression
                  - name
                  - targets
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              listenerRestartPolicy:
                default: Never
                description: |-
                  ListenerRestartPolicy says whether this policy may cause a restart of the listener. Some versions of ARC do not
                  tolerate a direct write to the AutoscalingListener or its config Secret. With IfRequired, arcmeta puts those
                  keys in the runner set's spec instead, and ARC restarts the listener once for each change. With Never, those
                  keys are held: they are not written, and the status reports them.
                enum:
                - Never
                - IfRequired
                type: string
              match:
                description: |-
                  Match is a CEL condition that is evaluated for each child. If it is false, no part of the policy applies to
                  that child. The default is true. Like every expression, it can read object, target, runnerSet, namespaceObject,
                  github, job, run, tables and variables.
                maxLength: 16384
                minLength: 1
                type: string
              mode:
                default: Enforce
                description: |-
                  Mode is Enforce to write the labels and annotations, or Audit to only report what would change. Switching a
                  policy to Audit withdraws the keys that it has written.
                enum:
                - Enforce
                - Audit
                type: string
              namespaceSelector:
                description: |-
                  NamespaceSelector selects the namespaces of the runner sets by their labels. If it is absent, all namespaces
                  are selected.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              overridable:
                description: |-
                  Overridable makes the policy a default. It then ranks below every policy that is not overridable, of either kind, and
                  gets no Conflict finding when it loses.
                type: boolean
              priority:
                default: 0
                description: |-
                  Priority decides between policies of the same kind that want the same key. The higher priority wins. If the
                  priorities are equal, the policy whose name sorts first wins.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              rules:
                description: Rules set and remove labels and annotations. If two rules
                  name the same key, the later rule wins.
                items:
                  description: Rule sets and removes labels and annotations on the
                    children that it targets.
                  properties:
                    annotations:
                      description: Annotations says how the rule changes the child's
                        annotations.
                      properties:
                        compute:
                          additionalProperties:
                            description: Expression is the source text of an expression
                              in CEL, the Common Expression Language.
                            maxLength: 16384
                            minLength: 1
                            type: string
                          description: |-
                            Compute gives each key the value of a CEL expression. The value must be a string, bool, int or uint, or an
                            optional of one of these. If it is null or optional.none(), the rule acts as if it did not name that key.
                          type: object
                        computeMap:
                          description: |-
                            ComputeMap is a CEL expression of type map(string, string). Use it when the keys have to be computed as well as
                            the values.
                          maxLength: 16384
                          minLength: 1
                          type: string
                        inherit:
                          description: |-
                            Inherit copies keys from the runner set, its pod template or its namespace. If two entries give the same key,
                            the later entry wins.
                          items:
                            description: Inherit copies keys to the child from its
                              runner set, the pod template of that runner set, or
                              its namespace.
                            properties:
                              except:
                                description: Except lists patterns of keys that are
                                  not copied, even though they match keys.
                                items:
                                  minLength: 1
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              from:
                                description: |-
                                  From says where the keys are copied from: RunnerSet for the AutoscalingRunnerSet, RunnerTemplate for its
                                  spec.template, or Namespace for the runner set's namespace. The default is RunnerSet.
                                enum:
                                - RunnerSet
                                - RunnerTemplate
                                - Namespace
                                type: string
                              keys:
                                description: Keys lists the keys to copy. A * matches
                                  any sequence of characters, but never matches a
                                  reserved key.
                                items:
                                  minLength: 1
                                  type: string
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - keys
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        remove:
                          description: |-
                            Remove takes away the keys that match these patterns. They come back when the rule stops applying. A * in a
                            pattern matches any sequence of characters, but never matches a reserved key.
                          items:
                            minLength: 1
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        set:
                          additionalProperties:
                            type: string
                          description: Set gives each key a fixed value.
                          type: object
                      type: object
                    apply:
                      description: |-
                        Apply is Always to keep the keys up to date, or OnCreate to write them only while the child is being created.
                        OnCreate needs the webhook. An OnCreate key is never added to a child that already exists, and is never changed
                        or withdrawn later. The default is Always.
                      enum:
                      - Always
                      - OnCreate
                      type: string
                    expireAfter:
                      description: |-
                        ExpireAfter is a duration such as 6h or 90m. The rule stops applying that long after the job has started, and its keys
                        are then withdrawn. For a workflow pod whose runner has no job it counts from the pod's creation, and on any other child
                        without a job it has no effect. It cannot be combined with OnCreate.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))*$
                      type: string
                      x-kubernetes-validations:
                      - message: expireAfter must be more than zero
                        rule: size(self) == 0 || duration(self) > duration('0s')
                    labels:
                      description: Labels says how the rule changes the child's labels.
                      properties:
                        compute:
                          additionalProperties:
                            description: Expression is the source text of an expression
                              in CEL, the Common Expression Language.
                            maxLength: 16384
                            minLength: 1
                            type: string
                          description: |-
                            Compute gives each key the value of a CEL expression. The value must be a string, bool, int or uint, or an
                            optional of one of these. If it is null or optional.none(), the rule acts as if it did not name that key.
                          type: object
                        computeMap:
                          description: |-
                            ComputeMap is a CEL expression of type map(string, string). Use it when the keys have to be computed as well as
                            the values.
                          maxLength: 16384
                          minLength: 1
                          type: string
                        inherit:
                          description: |-
                            Inherit copies keys from the runner set, its pod template or its namespace. If two entries give the same key,
                            the later entry wins.
                          items:
                            description: Inherit copies keys to the child from its
                              runner set, the pod template of that runner set, or
                              its namespace.
                            properties:
                              except:
                                description: Except lists patterns of keys that are
                                  not copied, even though they match keys.
                                items:
                                  minLength: 1
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              from:
                                description: |-
                                  From says where the keys are copied from: RunnerSet for the AutoscalingRunnerSet, RunnerTemplate for its
                                  spec.template, or Namespace for the runner set's namespace. The default is RunnerSet.
                                enum:
                                - RunnerSet
                                - RunnerTemplate
                                - Namespace
                                type: string
                              keys:
                                description: Keys lists the keys to copy. A * matches
                                  any sequence of characters, but never matches a
                                  reserved key.
                                items:
                                  minLength: 1
                                  type: string
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - keys
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        remove:
                          description: |-
                            Remove takes away the keys that match these patterns. They come back when the rule stops applying. A * in a
                            pattern matches any sequence of characters, but never matches a reserved key.
                          items:
                            minLength: 1
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        set:
                          additionalProperties:
                            type: string
                          description: Set gives each key a fixed value.
                          type: object
                      type: object
                    name:
                      description: |-
                        Name must be unique among the policy's rules. It appears in previews, in findings, and in the ownership
                        record, which is the annotation in which arcmeta lists the keys that it wrote on a child.
                      maxLength: 253
                      minLength: 1
                      type: string
                    onConflict:
                      description: |-
                        OnConflict says what happens when someone else has set a key to another value. Keep leaves that value in place.
                        Overwrite replaces it, and puts the displaced value back when the rule stops applying. The default is Keep.
                      enum:
                      - Keep
                      - Overwrite
                      type: string
                    targets:
                      description: |-
                        Targets lists the sorts of child that the rule applies to. Pods stands for ListenerPod, RunnerPod and
                        WorkflowPod. All stands for every target.
                      items:
                        description: Target names one sort of child of a runner set,
                          such as RunnerPod, or a group of them, such as Pods.
                        enum:
                        - All
                        - AutoscalingListener
                        - EphemeralRunner
                        - EphemeralRunnerSet
                        - ListenerConfigSecret
                        - ListenerPod
                        - ListenerProxySecret
                        - ListenerRole
                        - ListenerRoleBinding
                        - ListenerServiceAccount
                        - Pods
                        - RunnerConfigSecret
                        - RunnerPod
                        - RunnerProxySecret
                        - WorkVolumeClaim
                        - WorkflowJob
                        - WorkflowPod
                        - WorkflowSecret
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    when:
                      description: |-
                        When is a CEL condition that says whether the rule applies to a child. While it is false, the rule's keys are
                        withdrawn: arcmeta removes what the rule wrote, and puts back what it displaced. The default is true.
                      maxLength: 16384
                      minLength: 1
                      type: string
                  required:
                  - name
                  - targets
                  type: object
                  x-kubernetes-validations:
                  - message: a rule needs labels or annotations
                    rule: has(self.labels) || has(self.annotations)
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              runnerSetSelector:
                description: RunnerSetSelector selects AutoscalingRunnerSets by their
                  labels. If it is absent, all of them are selected.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              tables:
                description: Tables are ConfigMaps that expressions can read as tables.NAME,
                  such as one that gives the team of each repository.
                items:
                  description: Table gives expressions the rows of a ConfigMap. If
                    the table cannot be read, they fail, and their keys stay as they
                    are.
                  properties:
                    configMap:
                      description: 'ConfigMap holds the rows. It must have the label
                        arcmeta.dev/table: "true".'
                      properties:
                        key:
                          description: |-
                            Key names the entry that holds the rows, as a YAML or JSON mapping, or as a spreadsheet if the key ends in .csv or
                            .tsv. Every scalar in it is read as the string that was written. Without a key, each entry of the ConfigMap's data is a row.
                          maxLength: 253
                          type: string
                        name:
                          description: Name is the name of the ConfigMap.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: Namespace is required in a ClusterMetadataPolicy.
                            A MetadataPolicy can read only its own namespace, which
                            is the default.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    ignoreCase:
                      description: IgnoreCase compares the names of rows without regard
                        to case, as GitHub does for repositories.
                      type: boolean
                    name:
                      description: Name is how expressions refer to the table, as
                        in tables.owners.
                      maxLength: 253
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                  required:
                  - configMap
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              variables:
                description: |-
                  Variables are named expressions that other expressions can read as variables.NAME. A variable is evaluated when
                  it is first read, and may use the variables listed before it.
                items:
                  description: Variable gives a name to an expression, so that several
                    other expressions can use its value.
                  properties:
                    expression:
                      description: Expression gives the value of the variable, which
                        may be of any type.
                      maxLength: 16384
                      minLength: 1
                      type: string
                    name:
                      description: Name is the NAME in variables.NAME. It must be
                        a CEL identifier, and unique in the policy.
                      maxLength: 253
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                  required:
                  - expression
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: a policy needs at least one rule or check
              rule: has(self.rules) && size(self.rules) > 0 || has(self.checks) &&
                size(self.checks) > 0
          status:
            description: Status says whether the policy is valid, and how far the
              controller has applied it.
            properties:
              cause:
                description: Cause narrows down the reason of Applied, where one reason
                  has causes with different remedies.
                type: string
              conditions:
                description: |-
                  Conditions holds two conditions. Ready says whether the policy is valid. Applied is false while any key is
                  pending, held, contested, missed or failing.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              findingCounts:
                additionalProperties:
                  format: int32
                  type: integer
                description: FindingCounts is the number of the policy's findings
                  for each reason.
                type: object
              findings:
                description: |-
                  Findings is a sample of what arcmeta has to report about single children, the most severe first. Run "arcmeta
                  eval --cluster" to see all findings.
                items:
                  description: StatusFinding is something that arcmeta has to report
                    about one child, such as a key that it could not write.
                  properties:
                    field:
                      description: Field says whether the key is in labels or in annotations.
                      type: string
                    key:
                      description: Key is the label or annotation key that the finding
                        is about, if there is one.
                      type: string
                    message:
                      description: Message says what happened and what to do.
                      type: string
                    name:
                      description: Name is the child's name.
                      type: string
                    namespace:
                      description: Namespace is the child's namespace.
                      type: string
                    reason:
                      description: Reason is the cause, such as Held or EvaluationError.
                      type: string
                    rule:
                      description: Rule is the name of the rule or check that the
                        finding is about, if there is one.
                      type: string
                    severity:
                      description: Severity is error, warning or info.
                      type: string
                    target:
                      description: Target is the sort of child, such as RunnerPod.
                      enum:
                      - All
                      - AutoscalingListener
                      - EphemeralRunner
                      - EphemeralRunnerSet
                      - ListenerConfigSecret
                      - ListenerPod
                      - ListenerProxySecret
                      - ListenerRole
                      - ListenerRoleBinding
                      - ListenerServiceAccount
                      - Pods
                      - RunnerConfigSecret
                      - RunnerPod
                      - RunnerProxySecret
                      - WorkVolumeClaim
                      - WorkflowJob
                      - WorkflowPod
                      - WorkflowSecret
                      type: string
                  required:
                  - message
                  - name
                  - namespace
                  - reason
                  - severity
                  - target
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              heldChildren:
                description: |-
                  HeldChildren is the number of matched children on which a key is not written, because writing it would disturb
                  ARC.
                format: int32
                type: integer
              matchedChildren:
                description: |-
                  MatchedChildren is the number of children that the policy selects and that one of its rules or checks targets.
                  It includes the held children.
                format: int32
                type: integer
              observedAt:
                description: ObservedAt is when the controller first saw that generation.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              onCreateRules:
                description: |-
                  OnCreateRules says since when each OnCreate rule has been in force as it is now. A child that was created later, and
                  lacks the rule's key, is Missed. A rule that is not listed counts from ObservedAt.
                items:
                  description: RuleInForce says since when an OnCreate rule has been
                    as it is.
                  properties:
                    digest:
                      description: Digest covers the rule and all of the policy that
                        it depends on. An edit of another rule leaves it the same.
                      type: string
                    name:
                      description: Name is the rule's name.
                      type: string
                    since:
                      description: Since is when the controller first saw the rule
                        with that digest.
                      format: date-time
                      type: string
                  required:
                  - digest
                  - name
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              recentFindings:
                description: |-
                  RecentFindings sums up the findings of this generation, including those on children that are gone. It has one entry
                  for each reason, rule, target and key, and for each message of a Violation, the most severe first.
                items:
                  description: RecentFinding sums up the findings that have the same
                    reason, rule, target and key. Those of a Violation also have the
                    same message.
                  properties:
                    count:
                      description: Count is the number of children that have had the
                        finding.
                      format: int64
                      type: integer
                    firstSeen:
                      description: FirstSeen is when the controller found it on the
                        first of them.
                      format: date-time
                      type: string
                    key:
                      description: Key is the label or annotation key that the findings
                        are about, if there is one.
                      type: string
                    lastSeen:
                      description: LastSeen is when the controller found it on the
                        last of them.
                      format: date-time
                      type: string
                    message:
                      description: Message says what happened to the last of them,
                        and what to do.
                      type: string
                    name:
                      description: Name is the name of the last of them.
                      type: string
                    namespace:
                      description: Namespace is the namespace of the last of them.
                      type: string
                    reason:
                      description: Reason is the cause, such as Missed or EvaluationError.
                      type: string
                    rule:
                      description: Rule is the name of the rule or check that the
                        findings are about, if there is one.
                      type: string
                    severity:
                      description: Severity is error, warning or info.
                      type: string
                    target:
                      description: Target is the sort of child, such as RunnerPod.
                      enum:
                      - All
                      - AutoscalingListener
                      - EphemeralRunner
                      - EphemeralRunnerSet
                      - ListenerConfigSecret
                      - ListenerPod
                      - ListenerProxySecret
                      - ListenerRole
                      - ListenerRoleBinding
                      - ListenerServiceAccount
                      - Pods
                      - RunnerConfigSecret
                      - RunnerPod
                      - RunnerProxySecret
                      - WorkVolumeClaim
                      - WorkflowJob
                      - WorkflowPod
                      - WorkflowSecret
                      type: string
                  required:
                  - count
                  - firstSeen
                  - lastSeen
                  - message
                  - reason
                  - severity
                  - target
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              refusals:
                description: |-
                  Refusals lists the keys that admission control refuses. New children are created without such a key, so that ARC can
                  still create them. An entry ends once a child of that runner set and target gets the key.
                items:
                  description: Refusal is a key that admission control refuses on
                    the children of one runner set and target.
                  properties:
                    child:
                      description: Child is the youngest child that has had to go
                        without the key, as namespace/name.
                      type: string
                    createdAt:
                      description: CreatedAt is when that child was created.
                      format: date-time
                      type: string
                    failedRunner:
                      description: FailedRunner names a runner whose pod was refused
                        in words that name the key. The key is left out while that
                        runner exists.
                      type: string
                    field:
                      description: Field says whether the key is in labels or in annotations.
                      type: string
                    key:
                      description: Key is the refused key.
                      type: string
                    message:
                      description: Message is what the API server said.
                      type: string
                    rule:
                      description: Rule is the rule that wants the key.
                      type: string
                    runnerSet:
                      description: RunnerSet is the runner set whose children go without
                        the key, as namespace/name.
                      type: string
                    runnerSetVersion:
                      description: RunnerSetVersion is a digest of the runner set
                        at the time of the refusal.
                      type: string
                    target:
                      description: Target is the sort of child, such as RunnerPod.
                      enum:
                      - All
                      - AutoscalingListener
                      - EphemeralRunner
                      - EphemeralRunnerSet
                      - ListenerConfigSecret
                      - ListenerPod
                      - ListenerProxySecret
                      - ListenerRole
                      - ListenerRoleBinding
                      - ListenerServiceAccount
                      - Pods
                      - RunnerConfigSecret
                      - RunnerPod
                      - RunnerProxySecret
                      - WorkVolumeClaim
                      - WorkflowJob
                      - WorkflowPod
                      - WorkflowSecret
                      type: string
                  required:
                  - message
                  - target
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              upToDateChildren:
                description: |-
                  UpToDateChildren is the number of matched children on which the policy is fully applied: none of its keys is
                  pending, held, contested, missed or failing.
                format: int32
                type: integer
              wouldChangeChildren:
                description: |-
                  WouldChangeChildren is the number of children that the policy would change in Enforce mode. That includes those
                  whose successors would get an OnCreate key. Only a policy in Audit mode has it.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
