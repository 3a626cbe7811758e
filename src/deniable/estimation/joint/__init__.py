"""Estimates from tables, which send several answers as one. Tables that share a question pool."""
