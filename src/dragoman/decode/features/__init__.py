"""One feature a file. `dispatcher` joins them."""
