version: v2
clean: true
inputs:
  - directory: ../../proto
plugins:
  - local: node_modules/.bin/protoc-gen-ts_proto
    out: src/generated
    opt:
      - outputServices=none
      - forceLong=bigint
      - oneof=unions-value
      - removeEnumPrefix=true
      - unrecognizedEnum=false
      - outputJsonMethods=false
      - useExactTypes=false
      - annotateFilesWithVersion=false
      - importSuffix=.js
