version: v2
plugins:
  - protoc_builtin: python
    protoc_path:
      - .cache/python-generate/bin/python
      - -m
      - grpc_tools.protoc
      - --pyi_out=clientsdk/python/src
    out: clientsdk/python/src
