apiVersion: v2
name: paddock-scale-set
description: One scale set of GitHub Actions runners for the Paddock controller
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [github-actions, runners]
