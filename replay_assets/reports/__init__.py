"""Findings to bytes. Nothing here touches the disk."""
