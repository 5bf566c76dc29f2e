hook: labels
cases:
  - name: a scale set without a team gets the default one
    input:
      child: pod
    expect:
      labels: {team: platform}
    reason: names no team

  - name: a scale set's own team stands
    input:
      scaleSet:
        labels: {team: payments}
    expect:
      labels: {team: payments}

  - name: a default that cannot be a label is refused
    settings: {defaultTeam: Platform Team}
    fails: settings
