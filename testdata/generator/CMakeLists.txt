file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tracedec_generator STATIC ${sources})
target_include_directories(tracedec_generator PUBLIC ..)
tracedec_sanitize(tracedec_generator)
