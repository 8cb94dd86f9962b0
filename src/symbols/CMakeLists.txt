add_layer(symbols USES trace unwind PACKAGES libelf libdw)
