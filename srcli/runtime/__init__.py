"""Where work runs: threads, processes or a cluster, within the machine's limits."""
