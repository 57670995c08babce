"""The Python API: DataFrames in and out. The package root exports these names."""
