# Workloads are built alike in every configuration, so that their recordings are too.
set(CMAKE_CXX_FLAGS "")
string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
set(CMAKE_CXX_FLAGS_${configuration} "")
set(CMAKE_EXE_LINKER_FLAGS "")
add_compile_options(-O2 -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -ffile-prefix-map=${PROJECT_BINARY_DIR}=.)
add_link_options(-Wl,--build-id)

add_executable(formulas formulas.cpp)
add_executable(packer packer.cpp)

function(freestanding_workload name bits)
  add_executable(${name} demo.cpp)
  target_compile_options(${name} PRIVATE -m${bits} -ffreestanding -fno-pie -fno-exceptions -fno-stack-protector
                                         -mgeneral-regs-only)
  target_link_options(${name} PRIVATE -m${bits} -nostdlib -static -no-pie)
endfunction()
freestanding_workload(demo 64)
freestanding_workload(demo32 32)

add_custom_target(workloads DEPENDS formulas packer demo demo32)
