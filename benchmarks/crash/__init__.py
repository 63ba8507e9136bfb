"""The crash trial: python -m benchmarks.crash --help"""
