add_layer(base PACKAGES libxxhash)
