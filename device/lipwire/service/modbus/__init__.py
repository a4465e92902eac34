"""Modbus TCP: a PLC's coils, registers and inputs."""
