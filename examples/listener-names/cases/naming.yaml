hook: naming
cases:
  - name: a listener carries the organisation, made fit for a name
    input:
      child: listener
      scaleSet:
        name: ci
        scope: {organization: Acme_Corp}
    expect: {name: acme-corp-ci-listener}

  - name: an enterprise stands in for it
    input:
      child: listener
      scaleSet:
        name: ci
        scope: {enterprise: globex}
    expect: {name: globex-ci-listener}

  - name: runners keep their names
    input:
      child: runner
      scaleSet:
        name: ci
        scope: {organization: acme}
    expect: {name: ci-runner}
