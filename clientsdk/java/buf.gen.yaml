# Paths are from the repository's root, where make generate runs buf.
version: v2
plugins:
  - protoc_builtin: java
    protoc_path: clientsdk/java/target/generators/protoc.exe
    out: clientsdk/java/src/generated
  - local: clientsdk/java/target/generators/protoc-gen-grpc-java.exe
    out: clientsdk/java/src/generated
