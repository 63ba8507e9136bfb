"""Brings a shop's own records in. Each import goes in whole or not at all, and can be repeated."""
