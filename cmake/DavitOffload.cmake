# Defines Davit::offload, for an installed Davit and for one that is built as part of a project.

# Sets `problem` unless the project's compilers can load the plugin of a Davit that was built against
# this version of LLVM.
function(davit_check_compilers problem version)
  foreach(language C CXX)
    set(compiler "${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}")
    if(CMAKE_${language}_COMPILER_LOADED AND NOT compiler MATCHES "^Clang ${version}\\.")
      set(${problem} "Offloading with this Davit needs Clang ${version}, but the ${language} \
compiler is ${compiler}. Configure a new build folder with CC=clang-${version} \
CXX=clang++-${version}." PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Sets `options` to what has Flang's driver, or davit-fc, compile for these architectures. Any other
# compiler's Fortran can still call C and C++ that offload, so it is not refused.
function(davit_fortran_options options home archs)
  set(compiler "${CMAKE_Fortran_COMPILER_ID} ${CMAKE_Fortran_COMPILER_VERSION}")
  if(NOT IS_SYMLINK "${home}/lib/davit/front-end/flang")
    set(remedy "This Davit was built without Flang 22, and so has no davit-fc.")
  elseif(CMAKE_Fortran_COMPILER_LOADED AND NOT compiler MATCHES "^LLVMFlang 22\\.")
    set(remedy "To offload them, configure a new build folder with FC=davit-fc.")
  else()
    list(JOIN archs , archs)
    # A front end other than davit-fc would refuse the last of these.
    set(${options} -fopenmp "-B${home}/lib/davit/front-end" "SHELL:-Xflang --offload-arch=${archs}"
      PARENT_SCOPE)
    return()
  endif()
  set(${options} "" PARENT_SCOPE)
  if(CMAKE_Fortran_COMPILER_LOADED)
    set(level WARNING)
    if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
      set(level NOTICE)
    endif()
    message(${level} "Davit::offload does not apply to Fortran sources, whose compiler is "
      "${compiler}: any target regions in them will run on the host. ${remedy}")
  endif()
endfunction()

# `home` holds bin/ and lib/. Sets Davit_NEEDED_PARTS to the targets that build what these
# architectures need beyond the runtime.
function(davit_define_offload home default_arch)
  set(Davit_OFFLOAD_ARCH ${default_arch} CACHE STRING
    "What Davit::offload builds for: a list of spirv64, sm_NN, gfxNNN, host or native")
  string(TOLOWER "${Davit_OFFLOAD_ARCH}" archs)
  string(REGEX MATCHALL "[^;, ]+" archs "${archs}")
  if("native" IN_LIST archs)
    execute_process(COMMAND "${home}/bin/davit-info" --archs OUTPUT_VARIABLE present)
    string(REGEX MATCHALL "[^\n]+" present "${present}")
    if(NOT present)
      message(FATAL_ERROR "Davit_OFFLOAD_ARCH=native needs an installed Davit and a device that "
        "davit-info finds. Name the architecture instead.")
    endif()
    list(TRANSFORM archs REPLACE "^native$" "${present}")
  endif()
  message(STATUS "Davit::offload builds for: ${archs}")

  set(config "--config=${home}/lib/davit")
  set(options "")
  set(parts "")
  # A precompiled header, for one, has no use for the architecture.
  set(quiet --start-no-unused-arguments)
  foreach(arch IN LISTS archs)
    set(choice "--offload-arch=${arch} --end-no-unused-arguments")
    if(arch STREQUAL "host")
      list(APPEND options "${config}/host.cfg")
      list(APPEND parts davit-plugin-host)
    elseif(arch STREQUAL "spirv64")
      list(APPEND options "${config}/spirv64.cfg")
      list(APPEND parts davit-link devicertl-spirv64 davit-plugin-opencl_spirv
        davit-plugin-level_zero)
    elseif(arch MATCHES "^sm_")
      list(APPEND options "${config}/nvptx64.cfg" "SHELL:${quiet} -Xarch_nvptx64 ${choice}")
      list(APPEND parts davit-link devicertl-nvptx64 davit-plugin-cuda davit-plugin-opencl_spirv)
    elseif(arch MATCHES "^gfx")
      list(APPEND options "${config}/amdgcn.cfg" "SHELL:${quiet} -Xarch_amdgcn ${choice}")
      list(APPEND parts davit-link devicertl-amdgcn davit-plugin-amdgpu)
    else()
      message(FATAL_ERROR "Unknown architecture '${arch}' in Davit_OFFLOAD_ARCH. Use spirv64, "
        "sm_NN, gfxNNN, host or native.")
    endif()
  endforeach()
  if(NOT options)
    message(FATAL_ERROR "Davit_OFFLOAD_ARCH is empty. Name at least one architecture.")
  endif()

  # These come after the project's own options, and undo those that Clang refuses for a GPU.
  set(undo "")
  foreach(gpu spirv64 nvptx64 amdgcn)
    foreach(option -fno-sanitize=all -fcf-protection=none -fveclib=none -fno-xray-instrument)
      if("${config}/${gpu}.cfg" IN_LIST options)
        string(APPEND undo " -Xarch_${gpu} ${option}")
      endif()
    endforeach()
  endforeach()
  if(undo)
    list(APPEND options "SHELL:${quiet}${undo} --end-no-unused-arguments")
  endif()

  add_library(Davit::offload INTERFACE IMPORTED GLOBAL)
  list(TRANSFORM options REPLACE "^.+$" "$<$<COMPILE_LANGUAGE:C,CXX>:\\0>" OUTPUT_VARIABLE compile)
  target_compile_options(Davit::offload INTERFACE ${compile})
  # Any other language's compiler gets davit-ld as its linker.
  list(TRANSFORM options REPLACE "^.+$" "$<$<LINK_LANGUAGE:C,CXX>:\\0>" OUTPUT_VARIABLE link)
  target_link_options(Davit::offload INTERFACE ${link}
    "$<$<NOT:$<LINK_LANGUAGE:C,CXX>>:-B${home}/lib/davit/linkers/any>")

  davit_fortran_options(fortran "${home}" "${archs}")
  if(fortran)
    target_compile_options(Davit::offload INTERFACE
      "$<$<COMPILE_LANG_AND_ID:Fortran,LLVMFlang>:${fortran}>")
    target_link_options(Davit::offload INTERFACE
      "$<$<LINK_LANG_AND_ID:Fortran,LLVMFlang>:-lomptarget>")
    if(CMAKE_Fortran_COMPILER_LOADED)
      list(APPEND parts davit-fc davit-link)
    endif()
  endif()
  set(Davit_NEEDED_PARTS ${parts} PARENT_SCOPE)
endfunction()
