"""Ports, wire codecs, drivers and the device backend."""
