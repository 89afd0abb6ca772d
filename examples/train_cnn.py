"""Train a small image classifier on made-up data. Try: tfmemprof run examples/train_cnn.py --epochs 2"""

import argparse

import keras
import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=1)
parser.add_argument("--batch-size", type=int, default=64)
args = parser.parse_args()

rng = np.random.default_rng(0)
labels = rng.integers(0, 10, 512)
images = rng.normal(labels[:, None, None, None] / 10, size=(512, 64, 64, 3)).astype("float32")

model = keras.Sequential(
    [
        keras.Input((64, 64, 3)),
        keras.layers.Conv2D(32, 3, padding="same", activation="relu"),
        keras.layers.MaxPooling2D(),
        keras.layers.Conv2D(64, 3, padding="same", activation="relu"),
        keras.layers.MaxPooling2D(),
        keras.layers.Flatten(),
        keras.layers.Dense(256, activation="relu"),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile(optimizer="adam", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(images, labels, batch_size=args.batch_size, epochs=args.epochs, verbose=2)
