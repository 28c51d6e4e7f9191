# CTest reads this before a build's list of tests. It leaves out those that were not asked for, and wraps the others.
set(proofrun_work "${CMAKE_CURRENT_LIST_DIR}")
set(proofrun_out "$ENV{PROOFRUN_CTEST}")
unset(ENV{PROOFRUN_CTEST})
file(READ "${proofrun_work}/ctest-left-out" proofrun_left_out)

function(add_test name program)
  # `Rates/Tax.IsLow/9` is a case of `Tax.IsLow`.
  string(REGEX REPLACE "^[A-Za-z0-9_]+/([A-Za-z0-9_]+[.][A-Za-z0-9_]+)/.*" "\\1" test "${name}")
  string(FIND "${proofrun_left_out}" "\n${test}\n" at)
  if(at GREATER -1)
    return()
  endif()
  file(APPEND "${proofrun_out}/programs" "${name}\t${program}\n")
  # A list would lose empty arguments, and split those with a semicolon.
  set(call "_add_test(\"\${name}\" \"\${proofrun_work}/ctest-test\"")
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE ${last})
    string(APPEND call " \"\${ARGV${index}}\"")
  endforeach()
  cmake_language(EVAL CODE "${call})")
endfunction()
