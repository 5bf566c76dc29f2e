# The chain that `paddock policy test`, `run` and `diff` use, in the controller's own format.
policies:
  - name: "{{name}}"
    module: policy.wasm
    settings:
      defaultTeam: platform
