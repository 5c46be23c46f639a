tfget_library(lock
  SOURCES
    compose.cpp finder.cpp locked_planner.cpp locked_python.cpp markers.cpp offer.cpp reader.cpp
    view.cpp writer.cpp
  PUBLIC tfget_client)
