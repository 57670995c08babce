"""The DAG's stages: each reads inputs, calls subjects, and writes tables and a manifest."""
