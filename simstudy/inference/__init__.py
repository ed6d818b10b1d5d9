"""What survives a search: permutation nulls, honest errors, selection frequencies and valid intervals."""
