add_layer(trace USES base PACKAGES libzstd)
