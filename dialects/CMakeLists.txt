set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated} ${PROJECT_BINARY_DIR}/docs)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE tablegen_includes)

# Runs mlir-tblgen on `source` for each of the generators that follow, and appends the files that
# it writes, `<prefix>.<generator>.inc`, to the list `outputs`.
function(opweave_tablegen outputs prefix source)
  foreach(generator ${ARGN})
    set(output ${generated}/${prefix}.${generator}.inc)
    add_custom_command(
      OUTPUT ${output}
      COMMAND mlir-tblgen -gen-${generator} ${source} ${tablegen_includes}
              -I${CMAKE_CURRENT_SOURCE_DIR} -o ${output} -d ${output}.d
      DEPENDS ${source}
      DEPFILE ${output}.d)
    list(APPEND ${outputs} ${output})
  endforeach()
  set(${outputs} ${${outputs}} PARENT_SCOPE)
endfunction()

set(weave ${CMAKE_CURRENT_SOURCE_DIR}/weave)
opweave_tablegen(weave_files weave ${weave}/Types.td dialect-decls dialect-defs typedef-decls
                 typedef-defs attrdef-decls attrdef-defs enum-decls enum-defs)
opweave_tablegen(weave_files weave ${weave}/Interfaces.td op-interface-decls op-interface-defs)
opweave_tablegen(weave_files weave ${weave}/Ops.td op-decls op-defs)
opweave_tablegen(weave_files weave.native ${weave}/Native.td op-decls op-defs)
add_custom_target(OpweaveWeaveGenerated DEPENDS ${weave_files})

# Builds the library `target` from `<name>/definitions.json`.
function(opweave_front_dialect target name)
  set(definitions ${CMAKE_CURRENT_SOURCE_DIR}/${name}/definitions.json)
  set(files ${generated}/${name}.td ${generated}/${name}.cpp)
  add_custom_command(
    OUTPUT ${files} ${PROJECT_BINARY_DIR}/docs/${name}.md
    COMMAND opweave-gen ${definitions} --ods ${generated}/${name}.td --cpp ${generated}/${name}.cpp
            --reference ${PROJECT_BINARY_DIR}/docs/${name}.md
    DEPENDS opweave-gen ${definitions})
  opweave_tablegen(files ${name} ${generated}/${name}.td dialect-decls dialect-defs op-decls op-defs)
  add_library(${target} STATIC ${files})
  # Optimizing the accessors of some 200 ops would take minutes and gain nothing.
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PUBLIC OpweaveDialect)
endfunction()

opweave_front_dialect(OpweaveOnnxDialect onnx)
opweave_front_dialect(OpweaveOrtDialect ort)
opweave_front_dialect(OpweavePreviewDialect preview)
opweave_front_dialect(OpweaveDmlDialect dml)
opweave_front_dialect(OpweaveArmnnDialect armnn)
opweave_front_dialect(OpweaveTfliteDialect tflite)

# `opweave ops import` carries DirectML's annotations.
file(READ dml/annotations.json annotations)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dml/annotations.json)
file(CONFIGURE OUTPUT ${generated}/dml.annotations.inc CONTENT "R\"json(@annotations@)json\"" @ONLY)
