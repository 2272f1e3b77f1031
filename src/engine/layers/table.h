// Each layer's file defines one of these; table.cpp gives them their names.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

using MakeLayer = std::unique_ptr<Layer>(const LayerSource&);

MakeLayer make_activation, make_anchor_free, make_attention, make_avgpool, make_batchnorm, make_cells, make_connected,
    make_convolutional, make_cost, make_crop, make_deconvolutional, make_dropout, make_empty, make_gaussian_yolo,
    make_layernorm, make_local_avgpool, make_maxpool, make_outlines, make_padding, make_region, make_reorg,
    make_reorg3d, make_route, make_sam, make_scale_channels, make_shortcut, make_softmax, make_tokens, make_upsample,
    make_yolo;

std::unique_ptr<Layer> make_custom(const LayerSource& source, const CustomLayers::mapped_type& make);

}  // namespace dusknet
