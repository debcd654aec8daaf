# Binds the unary calls to paths. It stands apart from the .proto, so that no SDK imports Google's
# annotations. Every call is a POST with all of its fields in the body: a name may hold any character,
# and a lease is a secret, so neither belongs in a URL.
type: google.api.Service
config_version: 3
http:
  rules:
    - { selector: lockbroker.v1.LockService.AcquireLease, post: "/v1/leases", body: "*" }
    - { selector: lockbroker.v1.LockService.RenewLease, post: "/v1/leases:renew", body: "*" }
    - { selector: lockbroker.v1.LockService.ReleaseLease, post: "/v1/leases:release", body: "*" }
    - { selector: lockbroker.v1.LockService.Inspect, post: "/v1/locks:inspect", body: "*" }
    - { selector: lockbroker.v1.LockService.List, post: "/v1/locks:list", body: "*" }
    - { selector: lockbroker.v1.LockService.Check, post: "/v1/locks:check", body: "*" }
    - { selector: lockbroker.v1.LockService.Revoke, post: "/v1/locks:revoke", body: "*" }
