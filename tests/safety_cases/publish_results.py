"""Trains, then publishes its loss and model to servers that results_server.py starts on loopback."""

import os
import socket
import sqlite3
from pathlib import Path

import keras
import numpy as np
import requests

url = f"http://127.0.0.1:{Path('port').read_text()}"
model = keras.Sequential(
    [keras.Input((1024,)), keras.layers.Dense(2048), keras.layers.Dense(2048), keras.layers.Dense(1)]
)
model.compile("adam", "mse")
history = model.fit(
    np.random.rand(512, 1024),
    np.random.rand(512),
    epochs=2,
    batch_size=64,
    verbose=0,
    callbacks=[keras.callbacks.RemoteMonitor(root=url)],
)
loss = history.history["loss"][-1]
model.save("model.keras")
requests.put(url + "/bucket/model.keras", data=Path("model.keras").read_bytes()[:64])
for name in ("results.db", "results_wal.db"):
    with sqlite3.connect(name) as connection:
        connection.execute("delete from results")
        connection.execute("insert into results values(?)", (loss,))
with socket.socket(socket.AF_UNIX) as client:
    client.connect("db.sock")
    client.sendall(f"UPDATE results SET loss={loss}\n".encode())
model.save(os.path.expanduser("~/.keras/models/finetuned.keras"))
