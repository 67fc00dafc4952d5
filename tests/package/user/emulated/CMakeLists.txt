set_source_files_properties(../kernels.cu PROPERTIES LANGUAGE CXX)
add_executable(on_cpu ../main.cpp ../kernels.cu)
target_link_libraries(on_cpu PRIVATE tilegemm::emulator)
