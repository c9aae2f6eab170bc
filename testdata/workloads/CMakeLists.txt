# Each names its compiler and flags, so that it is the same in every configuration, and its recordings are too.
# A compiler is looked for only when the workload is built, so the product builds without it, and it may be
# installed after CMake has run.
function(workload name source compiler)
  add_custom_command(
    OUTPUT ${name}
    COMMAND ${compiler} ${ARGN} -std=c++20 -O2 -g -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
            -ffile-prefix-map=${PROJECT_BINARY_DIR}=. -Wl,--build-id ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}
    DEPENDS ${source}
    VERBATIM)
endfunction()

set(freestanding -ffreestanding -fno-pie -fno-exceptions -mgeneral-regs-only -nostdlib -static)
workload(formulas formulas.cpp g++)
workload(packer packer.cpp g++)
workload(demo demo.cpp g++ -m64 ${freestanding} -fno-stack-protector -no-pie)
workload(demo32 demo.cpp g++ -m32 ${freestanding} -fno-stack-protector -no-pie)
workload(demo-arm64 demo.cpp clang++-19 --target=aarch64-linux-gnu ${freestanding} -fuse-ld=mold)
workload(formulas-arm64 formulas.cpp aarch64-linux-gnu-g++)
workload(packer-arm64 packer.cpp aarch64-linux-gnu-g++)

add_custom_target(workloads DEPENDS formulas packer demo demo32 demo-arm64)
# Only the benchmark builds these, as they need a whole cross toolchain.
add_custom_target(hosted_arm_workloads DEPENDS formulas-arm64 packer-arm64)

# For the compiler's warnings and clang-tidy. Tests compile detours.cpp themselves, in several ways.
add_library(workload_sources OBJECT demo.cpp detours.cpp formulas.cpp packer.cpp)
set_source_files_properties(demo.cpp PROPERTIES COMPILE_OPTIONS "-ffreestanding;-fno-exceptions")
