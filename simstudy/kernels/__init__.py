"""numba arithmetic on arrays. Callers validate; kernels know nothing of names or files."""
