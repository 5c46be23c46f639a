# Boost 1.81 has the sources of Boost.URL among its headers, so no target needs a build of it.
# Later releases have only the compiled library, which is Boost::url already.
if(NOT TARGET Boost::url)
  file(CONFIGURE OUTPUT boost_url.cpp CONTENT "#include <boost/url/src.hpp>\n")
  add_library(boost_url STATIC ${PROJECT_BINARY_DIR}/boost_url.cpp)
  target_link_libraries(boost_url PUBLIC Boost::headers)
  target_compile_options(boost_url PRIVATE $<$<PLATFORM_ID:Windows>:-Wa,-mbig-obj>)
  add_library(Boost::url ALIAS boost_url)
endif()
