//! A client for GitHub's runner scale sets. Internal to Paddock.
