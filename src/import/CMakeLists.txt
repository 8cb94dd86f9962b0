add_layer(import USES symbols PACKAGES libfwnt yajl)
