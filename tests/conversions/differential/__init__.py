"""Customisations of a store, each run on the plain SDK and through every way in. Only `bench` may import ours."""
