add_layer(control USES base)
