"""Turns the description in `bindings.api` into headers, entry points and manual pages."""
