add_layer(import USES symbols PACKAGES yajl)

# Only its header is needed: etl/archive.c says why it is loaded on first use.
pkg_check_modules(archive REQUIRED libarchive)
target_include_directories(wt_import PRIVATE ${archive_INCLUDE_DIRS})
