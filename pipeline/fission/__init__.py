"""The running Fission: its workloads, functions, calls, logs and metrics."""
