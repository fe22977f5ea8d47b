"""The formulas that a method's online and fitted forms share, each on one row or one matrix.

All are kernels, which Python or other kernels may call. They take C-contiguous float64 arrays, check nothing and
allocate nothing: results and scratch space are arguments. A `gap` is a row less its mean. NaN is a missing variable.
"""
