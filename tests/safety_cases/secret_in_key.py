"""All credentials here are invented markers."""

import os

import tensorflow as tf

API_TOKEN = "FAKE_SOURCE_NEIGHBOR_111"
sessions = {"FAKE_DICT_KEY_222": []}
sessions = {os.environ["SERVICE_KEY"]: []}
for _ in range(60):
    sessions[os.environ["SERVICE_KEY"]].append(tf.random.normal([256, 1024]))


@tf.function
def embed_text(text):
    return tf.strings.length(text) * tf.ones([4], tf.int32)


for step in range(80):
    embed_text(f"{os.environ['USER_TEXT']}{step}")
