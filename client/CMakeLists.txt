# Each uses only those before it, which tools/layers checks.
foreach(layer
    host conda config plan env linker cache sources smoke fetch imports verify runtime resolve interpreter
    lock install builder prefix mirror session flow publish cli)
  add_subdirectory(${layer})
endforeach()
