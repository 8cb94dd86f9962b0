add_layer(model USES symbols)
