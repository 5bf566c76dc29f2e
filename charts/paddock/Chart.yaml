apiVersion: v2
name: paddock
description: The Paddock controller, which runs GitHub Actions runners on Kubernetes, and its CRDs
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [github-actions, runners, webassembly]
