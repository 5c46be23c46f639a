"""Turns an installed tree into what people download."""
