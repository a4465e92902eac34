"""A PLC: pymodbus's own server, as a process that can be killed and frozen.

    python plc_server.py PORT FOLDER

It has 16 coils, discrete inputs and holding registers. It logs each write to FOLDER/writes, and restores them
at its start, as retentive memory does. FOLDER/knobs sets its inputs and its delay, which
with `cached_reads` holds for writes only.
"""

import asyncio
import json
import sys
import time
from pathlib import Path

from pymodbus.server import StartAsyncTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

READ_INPUTS, WRITE_COIL, WRITE_REGISTER = 2, 5, 6
TABLES = {WRITE_COIL: "coil", WRITE_REGISTER: "register"}


async def serve(port, folder):
    memory = {"coil": [False] * 16, "register": [0] * 16}
    for line in (folder / "writes").read_text().splitlines():
        _, table, address, value = json.loads(line)
        memory[table][address] = value
    log = (folder / "writes").open("a", buffering=1)

    async def on_request(function, _start, address, _count, registers, values):
        knobs = json.loads((folder / "knobs").read_text())
        if function == READ_INPUTS:
            registers[0] = sum(1 << bit for bit in knobs["inputs"])
        # pymodbus reads back what it has written, which is no new request.
        if knobs["delay"] and (values or not (function in TABLES or knobs["cached_reads"])):
            await asyncio.sleep(knobs["delay"])
        if values:
            log.write(json.dumps([time.monotonic(), TABLES[function], address, values[0]]) + "\n")

    bits = (SimData(0, values=levels, datatype=DataType.BITS) for levels in (memory["coil"], [False] * 16))
    words = (SimData(0, values=values, datatype=DataType.REGISTERS) for values in (memory["register"], [0]))
    device = SimDevice(1, simdata=tuple([block] for block in (*bits, *words)), action=on_request)
    await StartAsyncTcpServer(device, address=("127.0.0.1", port))


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
