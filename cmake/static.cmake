# Makes libmatreduce.a from cargo's archive. That holds Rust's standard library and other crates under their own names,
# which would clash with other Rust code. So it is linked into one object, in which only the functions of matreduce.h
# stay global. A program then also gets the constructors, which nothing refers to.
set(library ${PROJECT_BINARY_DIR}/libmatreduce.a)
set(object ${PROJECT_BINARY_DIR}/matreduce.o)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/matreduce.h)
file(STRINGS include/matreduce.h declarations REGEX "^[a-z].*matreduce_[a-z_]+[(]")
string(REGEX MATCHALL "matreduce_[a-z_]+[(]" functions "${declarations}")
list(TRANSFORM functions REPLACE "[(]" "")
list(TRANSFORM functions PREPEND --undefined= OUTPUT_VARIABLE roots)
list(TRANSFORM functions PREPEND --keep-global-symbol= OUTPUT_VARIABLE globals)

# Groups are dissolved, or the linker would merge ours with those of other Rust code.
add_custom_command(OUTPUT ${library} DEPENDS ${copy}
  COMMAND ${CMAKE_LINKER} --relocatable --force-group-allocation --gc-sections ${roots} ${copy} -o ${object}
  COMMAND ${CMAKE_OBJCOPY} --strip-unneeded --remove-section=.llvm* ${globals} ${object}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${library}
  COMMAND ${CMAKE_AR} rcs ${library} ${object}
  VERBATIM)

# Whichever library holds our code must stay loaded, since our threads outlive each call.
set(static_flags -lpthread -ldl -lm -Wl,-z,nodelete)
set_target_properties(matreduce::matreduce PROPERTIES INTERFACE_LINK_LIBRARIES "${static_flags}")
