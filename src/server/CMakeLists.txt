add_layer(server USES report control PACKAGES yajl)

# Only its header is needed: http.c says why it is loaded on first use.
pkg_check_modules(microhttpd REQUIRED libmicrohttpd)
target_include_directories(wt_server PRIVATE ${microhttpd_INCLUDE_DIRS})

set(page ${PROJECT_BINARY_DIR}/ui)
add_dependencies(wt_server ui_bundle)
set_source_files_properties(page.c PROPERTIES
	COMPILE_DEFINITIONS PAGE_FOLDER="${page}"
	OBJECT_DEPENDS "${page}/index.html;${page}/app.js;${page}/app.css")
