// Every kind of matrix that a call takes, as plain C++17 values.
#pragma once

#include <tilegemm/matrix/adapted.hpp>
#include <tilegemm/matrix/any_view.hpp>
#include <tilegemm/matrix/batch.hpp>
#include <tilegemm/matrix/block_scaled.hpp>
#include <tilegemm/matrix/groups.hpp>
#include <tilegemm/matrix/indexed_rows.hpp>
#include <tilegemm/matrix/list.hpp>
#include <tilegemm/matrix/outputs.hpp>
#include <tilegemm/matrix/pair.hpp>
#include <tilegemm/matrix/quantized.hpp>
