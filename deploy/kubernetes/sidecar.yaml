# An application with a broker of its own, on a Unix socket that only this pod can reach.
# Needs Kubernetes 1.29 or later. Replace the two images and the ZooKeeper servers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: app
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app
    spec:
      # A Service named lockbroker would add LOCKBROKER_* variables, which is where flags are read from.
      enableServiceLinks: false
      # The application stops first, so this is its time to stop plus 5 s for the broker.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        # The socket gets this group, and so does every container, whatever its user.
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: lockbroker
          image: registry.example.com/lockbroker:0.1.0
          # This makes it a sidecar: started before the application, and stopped after it.
          restartPolicy: Always
          args:
            - serve
            - --zookeeper=zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
            - --listen=unix:///run/lockbroker/lockbroker.sock
            - --log-format=json
          # Neither probe depends on ZooKeeper. There is no readiness probe, which would take the
          # whole pod out of service when ZooKeeper is down.
          startupProbe:
            exec:
              command: [/usr/local/bin/lockbroker, health, --live, --addr=unix:///run/lockbroker/lockbroker.sock]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 30
          livenessProbe:
            exec:
              command: [/usr/local/bin/lockbroker, health, --live, --addr=unix:///run/lockbroker/lockbroker.sock]
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: lockbroker
              mountPath: /run/lockbroker
      containers:
        - name: app
          image: registry.example.com/app:1.0.0
          env:
            - name: LOCKBROKER_ADDR
              value: unix:///run/lockbroker/lockbroker.sock
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The directory and not the socket, which a restarted broker replaces.
            - name: lockbroker
              mountPath: /run/lockbroker
              readOnly: true
      volumes:
        - name: lockbroker
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi
