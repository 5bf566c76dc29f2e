policies:
  - name: release-freeze
    module: policy.wasm
    settings:
      from: 2027-12-20T00:00:00Z
      until: 2028-01-03T08:00:00Z
