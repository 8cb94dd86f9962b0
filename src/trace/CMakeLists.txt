add_layer(trace USES base PACKAGES libzstd)
# The column loops rely on the vectoriser.
set_source_files_properties(batch.c column.c PROPERTIES COMPILE_OPTIONS -O3)
