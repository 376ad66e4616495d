"""Learners: algorithms with a state that the caller carries from round to round."""
