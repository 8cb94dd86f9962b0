add_layer(unwind USES base)
