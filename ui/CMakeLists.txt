# Bundles the viewer's page into index.html, app.js and app.css, which the server embeds.
find_program(NPM npm REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
set(out ${PROJECT_BINARY_DIR}/ui)

# Every build folder shares node_modules, so its own age says whether to install.
add_custom_command(
	OUTPUT ${out}/index.html ${out}/app.js ${out}/app.css
	COMMAND test node_modules/.package-lock.json -nt package-lock.json || ${NPM} ci --ignore-scripts --loglevel=error
	COMMAND ${NPM} run --silent bundle -- --outdir=${out}
	DEPENDS ${sources} package.json package-lock.json tsconfig.json
	WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
	COMMENT "Bundling the viewer"
	VERBATIM)
add_custom_target(ui_bundle DEPENDS ${out}/index.html ${out}/app.js ${out}/app.css)
