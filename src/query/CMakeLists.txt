add_layer(query USES model PACKAGES sqlite3)
# Loops over columns need the vectoriser.
target_compile_options(wt_query PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
