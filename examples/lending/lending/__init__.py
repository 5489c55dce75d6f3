"""A neighbourhood tool library: lend things out, take them back, charge for late returns."""
