"""Packages that an app commits and ships, to report without Deniable installed."""
