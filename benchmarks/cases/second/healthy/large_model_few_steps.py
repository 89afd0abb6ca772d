"""Building and tracing a large model take nearly all of the run."""
import keras
import numpy as np

model = keras.applications.MobileNet(input_shape=(32, 32, 3), weights=None, classes=4)
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(np.ones((48, 32, 32, 3)), np.zeros(48), batch_size=4, verbose=0)
