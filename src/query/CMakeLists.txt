add_layer(query USES model PACKAGES sqlite3)
