apiVersion: v2
name: fission-all
description: A miniature that stands in for Fission in tests.
version: 0.1.0
appVersion: v0.1.0
