add_layer(control USES base PACKAGES inih)
