# Where the agents run, and all that the supervisor may do there.
apiVersion: v1
kind: Namespace
metadata:
  name: bernstein-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # Enforcement looks only at pods. This shows the same findings when a Job is created.
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bernstein-supervisor
  namespace: bernstein-agents
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, delete]
  # Whoever can create a Job can mount any Secret of its namespace, so keep no other Secret here.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bernstein-supervisor
  namespace: bernstein-agents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bernstein-supervisor
subjects:
  - kind: ServiceAccount
    name: bernstein-supervisor
    namespace: bernstein
