"""Models that need a few GiB each. Each builder returns (model, input, label, loss, batch size)."""

import keras
import tensorflow as tf
from keras import layers

SPARSE = "sparse_categorical_crossentropy"
Workload = tuple[keras.Model, tf.Tensor, tf.Tensor, str | keras.losses.Loss, int]


def build_application(name: str, image_size: int, batch_size: int) -> Workload:
    model = getattr(keras.applications, name)(weights=None, input_shape=(image_size, image_size, 3), classes=100)
    return model, tf.ones([image_size, image_size, 3]), tf.constant(1), SPARSE, batch_size


def build_frozen_base(name: str, image_size: int, batch_size: int) -> Workload:
    base = getattr(keras.applications, name)(
        weights=None, include_top=False, pooling="avg", input_shape=(image_size, image_size, 3)
    )
    base.trainable = False
    model = keras.Sequential([base, layers.Dense(10, activation="softmax")])
    return model, tf.ones([image_size, image_size, 3]), tf.constant(1), SPARSE, batch_size


def build_unet(rank: int, size: int, width: int, batch_size: int) -> Workload:
    conv, pool, transposed = (
        getattr(layers, name.format(rank)) for name in ("Conv{}D", "MaxPooling{}D", "Conv{}DTranspose")
    )
    x = inputs = keras.Input((size,) * rank + (1,))
    skips = []
    for level in range(3):
        for _ in range(2):
            x = conv(width << level, 3, padding="same", activation="relu")(x)
        skips.append(x)
        x = pool(2)(x)
    for level in reversed(range(3)):
        x = layers.concatenate([transposed(width << level, 2, strides=2)(x), skips[level]])
        for _ in range(2):
            x = conv(width << level, 3, padding="same", activation="relu")(x)
    example = tf.ones((size,) * rank + (1,))
    return keras.Model(inputs, conv(1, 1)(x)), example, example, "mse", batch_size


def add_encoder_blocks(x: keras.KerasTensor, block_count: int, width: int, causal: bool = False) -> keras.KerasTensor:
    for _ in range(block_count):
        attended = layers.MultiHeadAttention(width // 64, 64, dropout=0.1)(x, x, use_causal_mask=causal)
        x = layers.LayerNormalization()(x + attended)
        x = layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, activation="gelu")(x)))
    return x


def build_text_encoder() -> Workload:
    inputs = keras.Input((256,), dtype="int32")
    x = add_encoder_blocks(layers.Embedding(30000, 512)(inputs), 4, 512)
    outputs = layers.Dense(2, activation="softmax")(layers.GlobalAveragePooling1D()(x))
    return keras.Model(inputs, outputs), tf.range(256), tf.constant(1), SPARSE, 24


def build_language_model() -> Workload:
    inputs = keras.Input((256,), dtype="int32")
    x = add_encoder_blocks(layers.Embedding(32000, 384)(inputs), 3, 384, causal=True)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    return keras.Model(inputs, layers.Dense(32000)(x)), tf.range(256), tf.range(256), loss, 16


def build_vision_transformer() -> Workload:
    inputs = keras.Input((224, 224, 3))
    x = add_encoder_blocks(layers.Reshape((196, 384))(layers.Conv2D(384, 16, strides=16)(inputs)), 4, 384)
    outputs = layers.Dense(100, activation="softmax")(layers.GlobalAveragePooling1D()(x))
    return keras.Model(inputs, outputs), tf.ones([224, 224, 3]), tf.constant(1), SPARSE, 48


def build_recurrent(
    layer_class: type[layers.Layer], bidirectional: bool, length: int, width: int, batch_size: int
) -> Workload:
    wrap = layers.Bidirectional if bidirectional else lambda layer: layer
    model = keras.Sequential(
        [
            keras.Input((length, 128)),
            wrap(layer_class(width, return_sequences=True)),
            wrap(layer_class(width)),
            layers.Dense(10, activation="softmax"),
        ]
    )
    return model, tf.ones([length, 128]), tf.constant(1), SPARSE, batch_size


def build_wavenet() -> Workload:
    inputs = keras.Input((8000, 1))
    x = layers.Conv1D(64, 1)(inputs)
    for level in range(8):
        gate, signal = (
            layers.Conv1D(64, 2, dilation_rate=2**level, padding="causal", activation=activation)(x)
            for activation in ("sigmoid", "tanh")
        )
        x = x + layers.Conv1D(64, 1)(gate * signal)
    example = tf.ones([8000, 1])
    return keras.Model(inputs, layers.Conv1D(1, 1)(x)), example, example, "mse", 16


def build_generator() -> Workload:
    model = keras.Sequential([keras.Input((128,)), layers.Dense(8 * 8 * 512), layers.Reshape((8, 8, 512))])
    for width in (256, 128, 64, 32):
        model.add(layers.Conv2DTranspose(width, 5, strides=2, padding="same"))
        model.add(layers.BatchNormalization())
        model.add(layers.LeakyReLU())
    model.add(layers.Conv2D(3, 7, padding="same", activation="tanh"))
    return model, tf.ones([128]), tf.ones([128, 128, 3]), "mse", 96


def build_recommender() -> Workload:
    inputs = keras.Input((26,), dtype="int32")
    x = layers.Flatten()(layers.Embedding(1_000_000, 64)(inputs))
    for width in (1024, 512, 256):
        x = layers.Dense(width, activation="relu")(x)
    return keras.Model(inputs, layers.Dense(1)(x)), tf.range(26), tf.ones([1]), "mse", 8192


BUILDERS = {
    "resnet50": lambda: build_application("ResNet50", 224, 24),
    "mobilenetv2": lambda: build_application("MobileNetV2", 224, 24),
    "vgg16": lambda: build_application("VGG16", 160, 32),
    "frozen_resnet50v2": lambda: build_frozen_base("ResNet50V2", 224, 128),
    "unet2d": lambda: build_unet(2, 256, 32, 16),
    "text_encoder": build_text_encoder,
    "lstm": lambda: build_recurrent(layers.LSTM, False, 300, 512, 128),
    "recommender": build_recommender,
    "wavenet": build_wavenet,
    "xception": lambda: build_application("Xception", 160, 32),
    "efficientnetb0": lambda: build_application("EfficientNetB0", 192, 24),
    "unet3d": lambda: build_unet(3, 64, 16, 8),
    "language_model": build_language_model,
    "vision_transformer": build_vision_transformer,
    "bidirectional_gru": lambda: build_recurrent(layers.GRU, True, 400, 256, 128),
    "generator": build_generator,
}
