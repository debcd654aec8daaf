version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: proto
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: proto
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: server/httpapi/internal
    opt: [paths=source_relative, standalone=true, grpc_api_configuration=server/httpapi/routes.yaml]
  - local: [go, tool, protoc-gen-openapiv2]
    out: docs
    opt:
      - grpc_api_configuration=server/httpapi/routes.yaml
      - openapi_configuration=server/httpapi/openapi.yaml
      - allow_merge=true
      - merge_file_name=lockbroker
      - json_names_for_fields=false
      - openapi_naming_strategy=simple
      - simple_operation_ids=true
      - disable_default_errors=true
      - disable_service_tags=true
      - preserve_rpc_order=true
