"""The device's service. Each stage imports only earlier ones:

config, pairing, notices, supervision, sources, gpio, admission, stops, gate, mqtt, outputs, cleanup, status,
controller, simulation, headset, receiver, footprint, plan, launch, rehearsal, cli
"""
