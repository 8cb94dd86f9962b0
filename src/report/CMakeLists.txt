add_layer(report USES query)
