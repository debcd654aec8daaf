# What docs/lockbroker.swagger.json says beyond the .proto.
openapiOptions:
  file:
    - file: lockbroker/v1/lock.proto
      option:
        info:
          title: lockbroker
          version: v1
          description: Distributed locks as JSON over HTTP. A duration is text such as "60s", and a 64-bit number is decimal text.
          license: { name: Apache-2.0 }
        schemes: [HTTP, HTTPS]
        responses:
          default:
            description: Any failure. The status is 409 when the lock is busy, and 410 when a lease is over.
            schema: { jsonSchema: { ref: .lockbroker.v1.Failure } }
        securityDefinitions:
          security:
            token: { type: TYPE_API_KEY, in: IN_HEADER, name: Authorization, description: "Bearer TOKEN, if the broker has --tokens" }
        security:
          - {}
          - securityRequirement: { token: {} }
