# One supervisor for one project. Replace the two images, and create these in the namespace `bernstein`:
#   Secret    bernstein-tls     tls.crt, tls.key and ca.crt, for bernstein-supervisor.bernstein.svc
#   Secret    bernstein-keys    ANTHROPIC_API_KEY, or whichever keys `secrets:` lists below
#   ConfigMap bernstein-policy  bernstein.yaml and credential_policy.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: bernstein
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bernstein-supervisor
  namespace: bernstein
---
# A Secret, because `store` would put the database's password here.
apiVersion: v1
kind: Secret
metadata:
  name: bernstein-settings
  namespace: bernstein
stringData:
  supervisor.yaml: |
    project: payments
    require_server: true
    listen:
      host: 0.0.0.0
      port: 8443
      url: https://bernstein-supervisor.bernstein.svc:8443
      tls: { cert: /etc/bernstein/tls/tls.crt, key: /etc/bernstein/tls/tls.key, ca: /etc/bernstein/tls/ca.crt }
    secrets:
      ANTHROPIC_API_KEY: { file: /etc/bernstein/keys/ANTHROPIC_API_KEY }
    kubernetes:
      image: your-agent-image
      namespace: bernstein-agents
      resources:
        requests: { cpu: 500m, memory: 1Gi }
        limits: { memory: 4Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: bernstein-supervisor
  namespace: bernstein
spec:
  selector: { app.kubernetes.io/name: bernstein-supervisor }
  ports:
    - { name: https, port: 8443 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bernstein-supervisor
  namespace: bernstein
spec:
  # A pod must fetch its plan from the supervisor that launched it, so each supervisor needs an address of its own.
  replicas: 1
  serviceName: bernstein-supervisor
  selector:
    matchLabels: { app.kubernetes.io/name: bernstein-supervisor }
  template:
    metadata:
      labels: { app.kubernetes.io/name: bernstein-supervisor }
    spec:
      serviceAccountName: bernstein-supervisor
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each start would make the audit key readable by the group, which is refused.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: supervisor
          # It holds Node.js, this package and kubectl.
          image: your-supervisor-image
          command: [bernstein-supervisor, serve]
          # The volume is the project: it keeps the records, the audit chain and the state directory.
          workingDir: /var/lib/bernstein
          env:
            - { name: HOME, value: /var/lib/bernstein }
            - { name: BERNSTEIN_SUPERVISOR_CONFIG, value: /etc/bernstein/settings/supervisor.yaml }
            - { name: BERNSTEIN_CREDENTIAL_POLICY_PATH, value: /etc/bernstein/policy/credential_policy.yaml }
          ports:
            - { name: https, containerPort: 8443 }
          readinessProbe:
            tcpSocket: { port: https }
            periodSeconds: 2
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/bernstein }
            # A file mounted by subPath is not updated: restart the pod after changing it.
            - { name: policy, mountPath: /var/lib/bernstein/bernstein.yaml, subPath: bernstein.yaml, readOnly: true }
            - { name: policy, mountPath: /etc/bernstein/policy, readOnly: true }
            - { name: settings, mountPath: /etc/bernstein/settings, readOnly: true }
            - { name: tls, mountPath: /etc/bernstein/tls, readOnly: true }
            - { name: keys, mountPath: /etc/bernstein/keys, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: policy, configMap: { name: bernstein-policy } }
        - { name: settings, secret: { secretName: bernstein-settings } }
        - { name: tls, secret: { secretName: bernstein-tls } }
        - { name: keys, secret: { secretName: bernstein-keys } }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 5Gi }
