policies:
  - name: listener-names
    module: policy.wasm
