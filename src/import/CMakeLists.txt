add_layer(import USES symbols PACKAGES yajl)
