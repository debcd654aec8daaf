version: v2
plugins:
  - protoc_builtin: python
    # The gRPC generator is built into this protoc, under a name that buf does not know.
    protoc_path:
      - .cache/python-generate/bin/python
      - -m
      - grpc_tools.protoc
      - --pyi_out=clientsdk/python/src
      - --grpc_python_out=clientsdk/python/src
    out: clientsdk/python/src
