"""Audits: drawing a random sample of a pool, and finding it in that pool again."""
