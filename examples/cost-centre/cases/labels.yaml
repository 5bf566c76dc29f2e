hook: labels
cases:
  - name: a pod is billed to its Namespace's cost centre
    input:
      child: pod
      scaleSet:
        labels: {team: payments}
        namespaceLabels: {example.com/cost-centre: 4711}
    expect:
      labels: {team: payments, example.com/cost-centre: 4711}
    reason: names a cost centre

  - name: a scale set's own label does not move the bill
    input:
      scaleSet:
        labels: {example.com/cost-centre: 1}
        namespaceLabels: {example.com/cost-centre: 4711}
    expect:
      labels: {example.com/cost-centre: 4711}

  - name: a Namespace without one gets the fallback
    input:
      scaleSet:
        namespaceLabels: {}
    expect:
      labels: {example.com/cost-centre: unassigned}

  - name: one of Paddock's own keys is refused
    settings: {label: paddock/cost-centre, fallback: unassigned}
    fails: settings
