"""What a device remembers: its events, and with the wearer's leave, clips of the mouth."""
