"""Kubernetes: access, rollout, lease and restore, installing Fission."""
