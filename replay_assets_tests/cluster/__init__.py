"""The deployment in docs/cluster.md, on real servers."""
