# Nothing is compiled: this puts the scripts beside a link to the installed library. Then run
#   python3 build/row_maxima.py [--gpu]
#   python3 build/row_spreads.py
cmake_minimum_required(VERSION 3.24)
project(python_example LANGUAGES C)

find_package(matreduce 0.2 REQUIRED)

get_target_property(library matreduce::matreduce IMPORTED_LOCATION)
file(CREATE_LINK ${library} ${PROJECT_BINARY_DIR}/libmatreduce.so.0 SYMBOLIC)
configure_file(matreduce.py matreduce.py COPYONLY)
configure_file(row_maxima.py row_maxima.py COPYONLY)
configure_file(row_spreads.py row_spreads.py COPYONLY)
