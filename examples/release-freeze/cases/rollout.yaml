hook: rollout
cases:
  - name: a new template waits for the end of the freeze
    input:
      now: 2027-12-24T12:00:00Z
      changes: {template: true}
    expect: {action: replace, waitUntil: 2028-01-03T08:00:00Z}
    reason: releases are frozen

  - name: an emergency goes ahead
    input:
      now: 2027-12-24T12:00:00Z
      scaleSet:
        annotations: {example.com/emergency: INC-1042}
      changes:
        template: true
        annotations: [example.com/emergency]
    expect: {action: replace, waitUntil: null}

  - name: last week's emergency does not
    input:
      now: 2027-12-31T12:00:00Z
      scaleSet:
        annotations: {example.com/emergency: INC-1042}
      changes: {template: true}
    expect: {waitUntil: 2028-01-03T08:00:00Z}

  - name: new limits are not a release
    input:
      now: 2027-12-24T12:00:00Z
      changes: {limits: true}
    expect: {action: patch, waitUntil: null}

  - name: nothing waits before the freeze
    input:
      now: 2027-12-19T23:59:59Z
      changes: {template: true}
    expect: {action: replace, waitUntil: null}

  - name: a freeze that ends before it starts is refused
    settings: {from: 2028-01-03T00:00:00Z, until: 2027-12-20T00:00:00Z}
    fails: must be later
