"""Rows, once the roles are known or nearly: which are kept, in what order, and what each of them knew."""
