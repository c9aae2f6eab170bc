# Workloads are built alike in every configuration, so that their recordings are too.
set(CMAKE_CXX_FLAGS "")
string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
set(CMAKE_CXX_FLAGS_${configuration} "")
set(CMAKE_EXE_LINKER_FLAGS "")
add_compile_options(-O2 -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -ffile-prefix-map=${PROJECT_BINARY_DIR}=.)
add_link_options(-Wl,--build-id)

add_executable(formulas formulas.cpp)
add_executable(packer packer.cpp)
# Tests compile it themselves, in several ways.
add_executable(detours EXCLUDE_FROM_ALL detours.cpp)

function(freestanding_workload name bits)
  add_executable(${name} demo.cpp)
  target_compile_options(${name} PRIVATE -m${bits} -ffreestanding -fno-pie -fno-exceptions -fno-stack-protector
                                         -mgeneral-regs-only)
  target_link_options(${name} PRIVATE -m${bits} -nostdlib -static -no-pie)
endfunction()
freestanding_workload(demo 64)
freestanding_workload(demo32 32)

# The cross compiler is looked for only when the workload is built, so the product builds without it, and it
# may be installed after CMake has run.
function(arm_workload name source compiler)
  add_custom_command(
    OUTPUT ${name}
    COMMAND ${compiler} ${ARGN} -std=c++20 -O2 -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
            -ffile-prefix-map=${PROJECT_BINARY_DIR}=. -Wl,--build-id ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}
    DEPENDS ${source}
    VERBATIM)
endfunction()
arm_workload(demo-arm64 demo.cpp clang++-19 --target=aarch64-linux-gnu -ffreestanding -fno-pie -fno-exceptions
             -mgeneral-regs-only -nostdlib -static -fuse-ld=mold)
arm_workload(formulas-arm64 formulas.cpp aarch64-linux-gnu-g++)
arm_workload(packer-arm64 packer.cpp aarch64-linux-gnu-g++)

add_custom_target(workloads DEPENDS formulas packer demo demo32 ${CMAKE_CURRENT_BINARY_DIR}/demo-arm64)
# Only the benchmark builds these, as they need a whole cross toolchain.
add_custom_target(hosted_arm_workloads DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/formulas-arm64
                                               ${CMAKE_CURRENT_BINARY_DIR}/packer-arm64)
