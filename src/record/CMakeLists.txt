add_layer(record USES control symbols PACKAGES libbpf)
