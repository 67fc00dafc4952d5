// The kernels that the tests of chunked rows go through: one for each time at which a tile can be reported.
#pragma once

#include "fused.hpp"

using Chosen = Way<tg::RowMajor<bf16>>;
using Deferring = Way<tg::RowMajor<bf16>, tg::Config<tg::Tile<64, 64, 32>, tg::Cluster<2, 2>, tg::Stages<3>>>;
using Narrowed = Way<tg::ColMajor<float>, tg::Config<tg::Tile<128, 64, 32>, tg::Swap, tg::MinWidth<32>, tg::Stages<3>>>;
using Alternating = Way<tg::RowMajor<bf16>, tg::Config<tg::Tile<64, 64, 64>, tg::PingPong, tg::Stages<2>>>;
using Alone = Way<tg::RowMajor<float>, tg::Config<tg::Tile<128, 32, 64>, tg::CpAsync, tg::NoProducer, tg::Stages<2>>>;

#define CHUNKED_KERNELS Chosen, Deferring, Narrowed, Alternating, Alone
