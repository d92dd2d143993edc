"""Compares Isomem with the hardware's floor and the packaged peers. ./dev bench runs it."""
