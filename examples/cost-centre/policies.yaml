policies:
  - name: cost-centre
    module: policy.wasm
    settings:
      label: example.com/cost-centre
      fallback: unassigned
