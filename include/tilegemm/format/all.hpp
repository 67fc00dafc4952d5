// Every weight format that the library has. They are plain C++17, and so take their CodePair as a template parameter.
#pragma once

#include <tilegemm/format/fp8.hpp>
#include <tilegemm/format/integer.hpp>
#include <tilegemm/format/mxfp4.hpp>
#include <tilegemm/format/nvfp4.hpp>
