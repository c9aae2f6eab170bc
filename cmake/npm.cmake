# Makes TARGET install what the lock file in FOLDER lists, and sets TARGET_DIR to its node_modules. FILES, if
# any, are those in there that other steps read.
function(tracedec_npm_packages target folder)
  find_program(NPM npm REQUIRED)
  set(home ${PROJECT_BINARY_DIR}/npm/${target})
  list(TRANSFORM ARGN PREPEND ${home}/node_modules/ OUTPUT_VARIABLE files)
  set(lists ${folder}/package.json ${folder}/package-lock.json)
  add_custom_command(
    OUTPUT ${home}/installed
    BYPRODUCTS ${files}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${home}
    COMMAND ${CMAKE_COMMAND} -E copy ${lists} ${home}
    COMMAND ${NPM} ci --prefix ${home} --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
    COMMAND ${CMAKE_COMMAND} -E touch ${home}/installed
    DEPENDS ${lists}
    COMMENT "Installing ${target} with npm")
  add_custom_target(${target} DEPENDS ${home}/installed)
  set(${target}_DIR ${home}/node_modules PARENT_SCOPE)
endfunction()
