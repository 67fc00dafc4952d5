// Every kind of operand that the library has.
#pragma once

#include <tilegemm/operand/adapted.hpp>
#include <tilegemm/operand/block_scaled.hpp>
#include <tilegemm/operand/filler.hpp>
#include <tilegemm/operand/fp32.hpp>
#include <tilegemm/operand/gather.hpp>
#include <tilegemm/operand/indexed_rows.hpp>
#include <tilegemm/operand/list.hpp>
#include <tilegemm/operand/pair.hpp>
#include <tilegemm/operand/quantized.hpp>
#include <tilegemm/operand/transformed.hpp>
#include <tilegemm/operand/view.hpp>
#include <tilegemm/operand/window.hpp>
