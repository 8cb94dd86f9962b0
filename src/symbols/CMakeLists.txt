add_layer(symbols USES trace unwind PACKAGES libelf libdw zlib libdeflate liblzma libzstd libtraceevent libmspack)

# libcurl is loaded when it is needed, so only its headers are used here.
pkg_check_modules(curl REQUIRED libcurl)
target_include_directories(wt_symbols PRIVATE ${curl_INCLUDE_DIRS})

# Distributions ship libiberty as a static archive only; see NOTICE.
find_library(IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(wt_symbols PUBLIC ${IBERTY_LIBRARY})

# It comes without a pkg-config file.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
target_link_libraries(wt_symbols PUBLIC ${ZYDIS_LIBRARY})
