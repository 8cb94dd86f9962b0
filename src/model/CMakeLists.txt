add_layer(model USES import PACKAGES yajl)
# Loops over columns need the vectoriser.
target_compile_options(wt_model PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
