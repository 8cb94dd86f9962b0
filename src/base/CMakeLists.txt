add_layer(base PACKAGES expat libxxhash)
