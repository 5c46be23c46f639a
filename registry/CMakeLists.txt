foreach(part inspect net read choose store publish admin server)
  add_subdirectory(${part})
endforeach()
