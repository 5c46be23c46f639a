tfget_library(conda
  SOURCES answers.cpp conda.cpp package.cpp
  PUBLIC tfget_choose tfget_inspect)
