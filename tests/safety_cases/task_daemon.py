"""Imitates slurmstepd (`serve`) and srun (other arguments): the task gets the client's environment and directory."""

import json
import os
import socket
import subprocess
import sys

connection = socket.socket(socket.AF_UNIX)
if sys.argv[1] == "serve":
    connection.bind(os.path.abspath("daemon.sock"))
    connection.listen()
    client, _ = connection.accept()
    task = json.loads(client.makefile().readline())
    client.sendall(subprocess.run(task["argv"], env=task["env"], cwd=task["cwd"], capture_output=True).stdout)
else:
    connection.connect("daemon.sock")
    connection.sendall(json.dumps({"argv": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd()}).encode() + b"\n")
    print(connection.makefile().read())
