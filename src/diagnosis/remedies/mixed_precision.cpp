// Layers compute in 16 bits. Weights and their gradients stay as they are, and each weight gets a cast copy.

#include <algorithm>

#include "diagnosis/remedies/remedies.h"

namespace tfmemprof::remedies {
namespace {

bool is_in_layer(const Catalog& catalog, const Piece& piece) {
    return is_set(piece.who().layer) && !is_optimizers(catalog, piece.who()) && !piece.kind->is_variable;
}

}  // namespace

Remedies mixed_precision(const RemedyContext& context) {
    const Replay& replay = context.replay;
    const Catalog& catalog = context.catalog;
    const auto is_half = [](const TensorKind& kind) { return kind.row.dtype.ends_with("16") && kind.power > 0; };
    const FrameId first_layer = context.line_of_first_layer();
    // A saved model brings its own policy.
    const bool is_loaded = catalog[catalog[first_layer].source].find("load_model") != std::string::npos;
    if (catalog.property("keras").empty() || is_loaded || std::ranges::any_of(replay.kinds, is_half)) return {};

    WhatIf best(replay);
    WhatIf likeliest(replay);
    for (const Piece& piece : replay.pieces) {
        if (piece.row().role == Role::kWeights) {
            best.scale(piece, 1.25);
            likeliest.scale(piece, 1.5);
        }
        const bool is_float = piece.row().dtype == "float32" || piece.row().dtype.empty();
        if (!is_in_layer(catalog, piece) || piece.kind->power == 0 || !is_float) continue;
        best.scale(piece, 0.5);
        // These compute in 32 bits whatever they are given, and only XLA fuses the casts away.
        const bool normalizes =
            catalog[catalog[piece.who().layer].class_name].find("Normalization") != std::string::npos;
        if (!normalizes || piece.kind->is_compiled) likeliest.scale(piece, 0.5);
        // A CPU multiplies copies in 32 bits: of the result, and in attention's gradient of an input as large.
        if (const std::string_view op = piece.row().op; !context.is_on_gpu && op.find("MatMul") != std::string::npos)
            likeliest.add(piece, piece.from, piece.from + 1, piece.who().backward && op.starts_with("Batch") ? 2 : 1);
    }
    const std::string policy = context.is_on_gpu ? "mixed_float16" : "mixed_bfloat16";
    return {{.kind = "mixed_precision",
             .line = first_layer,
             .change = "Set Keras's global policy to \"" + policy + "\"" +
                       (context.is_on_gpu ? "." : "; most CPUs are slow at it."),
             .effect = Effect::kNumerics,
             .condition = context.is_on_gpu ? "Only the rounding changes if all values stay below 65,504 and a custom "
                                              "training step scales its loss."
                                            : "Only the rounding changes if two digits suffice for every input.",
             .saves = likeliest.saving(),
             .range = {{likeliest.saving() * 0.7, best.saving()}},
             .edits = {{.kind = EditKind::kPrecision, .line = first_layer, .name = policy, .may_break = true}}}};
}

}  // namespace tfmemprof::remedies
